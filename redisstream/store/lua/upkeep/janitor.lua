-- A subscribing instance's turn as the janitor of a stream, if the lease is its own or free.
--#include trim
--#include role_lease
check_format(state)
local held = hold_lease(state, 'janitor')
return record{trim = held and record(trim())}
