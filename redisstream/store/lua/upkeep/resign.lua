-- Gives up a lease, if it is still ours.
if lease_holder(KEYS[1], args.role) == args.token then call('HDEL', KEYS[1], args.role) end
return record{}
