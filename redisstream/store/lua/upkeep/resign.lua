-- Gives up a lease, if it is still ours.
--#include role_lease
if lease_holder(KEYS[1], args.role) == args.token then call('HDEL', KEYS[1], args.role, args.role .. '-written') end
return record{}
