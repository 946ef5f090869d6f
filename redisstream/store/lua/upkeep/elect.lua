-- Says who the system manager is. With `stand`, it first tries to take or renew that role.
-- The manager also gets the topics that have a message due, and the earliest time that any has.
--#include registry
local result = {now = now, epoch = epoch(), due = {}}
result.held = flag('stand') and hold_lease(registry, 'manager')
result.manager = lease_holder(registry, 'manager')
result.next_due = result.held and call('ZRANGE', due, 0, 0, 'WITHSCORES')[2] or false
if result.held then
  for _, topic in ipairs(call('ZRANGEBYSCORE', due, 0, now, 'LIMIT', 0, 100)) do
    table.insert(result.due, record{topic = topic, stamp = call('HGET', topics, topic)})
  end
end
return record(result)
