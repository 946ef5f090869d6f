-- Who reads a group.
--#include admin
local active, held, names = call('HGET', members, 'active'), {}, living_members()
local readers = {}
for _, consumer in ipairs(pending_count(group) and consumers(group) or {}) do
  held[consumer.name] = consumer.pending
  if not is_own(consumer.name) then
    table.insert(readers, record{name = consumer.name, role = 'foreign', pending = consumer.pending, ready = false})
  end
end
for _, name in ipairs(names) do
  local role = not active and 'member' or name == active and 'active' or 'standby'
  table.insert(readers, record{name = name, role = role, pending = held[name] or 0, ready = read_lease(name).ready})
end
return record{readers = readers}
