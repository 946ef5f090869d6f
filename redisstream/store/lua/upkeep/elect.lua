-- Stands for system manager, or only looks. The manager gets the topics that have a message due.
--#include registry
local result = {now = now, epoch = epoch(), due = {}}
result.held = flag('stand') and hold_lease(registry, 'manager')
result.manager = lease_holder(registry, 'manager')
if result.held then
  for _, topic in ipairs(call('ZRANGEBYSCORE', due, 0, now, 'LIMIT', 0, 100)) do
    table.insert(result.due, topic)
    table.insert(result.due, call('HGET', topics, topic) or '')
  end
end
return record(result)
