-- Lists a topic. Its new stamp voids what the manager concluded about it before.
--#include registry
write_even_if_full(registry)
epoch()
call('HSET', topics, args.topic, args.stamp)
if args.due then call('ZADD', due, 'LT', args.due, args.topic) end
return record{now = now, managed = lease_holder(registry, 'manager') ~= nil}
