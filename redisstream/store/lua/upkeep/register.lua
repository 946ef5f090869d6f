-- Lists a topic. The new stamp stops the manager from storing what it found before this (conclude.lua).
--#include registry
write_even_if_full(registry)
epoch()
call('HSET', topics, args.topic, args.stamp)
if args.due then call('ZADD', due, 'LT', args.due, args.topic) end
return record{managed = lease_holder(registry, 'manager') ~= false}
