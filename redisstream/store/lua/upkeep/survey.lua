-- Reads a topic's figures. With `tend`, it also trims the stream if that has no janitor.
--#include trim
local schedule = KEYS[3]
check_format(state)
local result = {now = now, janitor = lease_holder(state, 'janitor')}
if flag('tend') and not result.janitor then trim(result) end

local stored, info = fields(call('HGETALL', state)), stream_info()
result.length = info and info.length
result.scheduled = call('ZCARD', schedule)
result.next_due = call('ZRANGE', schedule, 0, 0, 'WITHSCORES')[2]
result.dead_at, result.blocker = stored['dead-at'], stored.blocker

local function describe(name, group)
  local known, row = read_group_state(name), {name = name, exists = group ~= nil, members = 0}
  if known then row.policy, row.ends, row.threshold = known.policy, known.ends, known.threshold end
  local lost, _, lost_at = read_loss(name)
  row.lost, row.lost_at = lost, lost_at
  if not group then return record(row) end
  for _, consumer in ipairs(consumers(name)) do
    if not is_own(consumer.name) then
      row.foreign = true
    elseif consumer.name ~= WAITING and known and known.ends > now then
      row.members = row.members + 1
    end
  end
  row.cursor, row.pending = group.cursor, group.pending
  -- Dead pods leave many groups, and what those would skip is not worth counting entry by entry.
  local abandoned = known and not known.durable and known.ends <= now and not row.foreign
  row.lag = abandoned and not group.lag and 0 or unread(info, group)
  local oldest = call('XPENDING', stream, name)[2]
  if not oldest and row.lag > 0 then
    local entry = call('XRANGE', stream, '(' .. group.cursor, '+', 'COUNT', 1)[1]
    oldest = entry and entry[1]
  end
  row.oldest_age = oldest and math.max(now - id_millis(oldest), 0)
  return record(row)
end

result.groups = {}
for _, group in ipairs(groups()) do
  table.insert(result.groups, describe(group.name, group))
  stored['group:' .. group.name] = nil
end
for field in pairs(stored) do
  local vanished = string.match(field, '^group:(.*)$')
  if vanished then table.insert(result.groups, describe(vanished)) end
end
return record(result)
