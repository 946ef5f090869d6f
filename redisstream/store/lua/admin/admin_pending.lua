-- Up to `count` of a group's pending entries that follow the ID `after`, and who holds how many.
--#include admin
local holders, entries = {}, {}
if not pending_count(group) then return record{exists = false, holders = holders, entries = entries} end

local alive = {}
for _, name in ipairs(living_members()) do alive[name] = true end

local function kind_of(consumer)
  if not is_own(consumer) then return 'foreign' end
  return consumer == WAITING and 'waiting' or alive[consumer] and 'member' or 'gone'
end

for _, consumer in ipairs(consumers(group)) do
  if consumer.pending > 0 then
    table.insert(holders, record{name = consumer.name, kind = kind_of(consumer.name), pending = consumer.pending})
  end
end
for i, entry in ipairs(pending(nil, math.min(number('count'), BATCH), '(' .. args.after)) do
  local due = entry[2] == WAITING and call('ZSCORE', retries, padded(entry[1]))
  entries[i] = record{
    id = entry[1], holder = entry[2], idle = math.max(entry[3], 0), attempts = math.max(entry[4] - 1, 0),
    due_in = due and math.max(due - now, 0),
  }
end
return record{exists = true, holders = holders, entries = entries}
