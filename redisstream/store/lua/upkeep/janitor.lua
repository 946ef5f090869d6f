-- A subscribing instance's turn as the janitor of a stream, if the lease is its own or free.
--#include trim
check_format(state)
local result = {held = hold_lease(state, 'janitor')}
if result.held then trim(result) end
return record(result)
