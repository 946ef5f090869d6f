-- Lists the topics in the list, or with `if_listed` only stamps those that are listed already.
-- A stamp is "news.random". Any new stamp stops the manager from storing what it found before this
-- (conclude.lua). A new first part also brings its next visit forward, so a `renewal` keeps that.
--#include registry
write_even_if_full(registry)
if not flag('if_listed') then epoch() end
for _, topic in ipairs(list) do
  local stamp = call('HGET', topics, topic)
  if stamp or not flag('if_listed') then
    local news = stamp and flag('renewal') and string.match(stamp, '^[^.]*') or string.sub(args.stamp, 1, 8)
    call('HSET', topics, topic, news .. '.' .. args.stamp)
    if args.due then call('ZADD', due, 'LT', args.due, topic) end
  end
end
return record{managed = lease_holder(registry, 'manager') ~= false}
