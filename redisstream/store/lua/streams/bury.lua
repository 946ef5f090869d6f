-- Appends a dead letter, whose fields are the list, and marks the stream as holding such.
-- Its receipt holds the letter's ID. A letter that has been deleted since is written again.
--#include clock
--#include hashes
--#include stream
--#include once
check_format(state)
if received and call('XRANGE', stream, received, received)[1] then return record{} end
write_receipt(call('XADD', stream, '*', unpack(list)))
call('HSET', state, 'format', FORMAT, 'dead-at', now)
return record{}
