-- Stores what the manager found on a topic, unless the topic has been registered again since its visit.
--#include registry
if (call('HGET', topics, args.topic) or '') ~= args.stamp then return record{} end
write_even_if_full(registry)
if args.due then call('ZADD', due, args.due, args.topic) else call('ZREM', due, args.topic) end
if flag('forget') then call('HDEL', topics, args.topic) end
return record{}
