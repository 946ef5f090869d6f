-- Appends a dead letter, whose fields are the list, and marks the stream as holding such.
--#include stream
check_format(state)
call('XADD', stream, '*', unpack(list))
call('HSET', state, 'format', FORMAT, 'dead-at', now)
return record{}
