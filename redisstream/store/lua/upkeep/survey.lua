-- Reads a topic's figures. With `trim`, it first trims the stream if that has no janitor.
--#include trim
--#include role_lease
--#include lags
local schedule = KEYS[3]
check_format(state)
local result = {now = now, janitor = lease_holder(state, 'janitor') or false}
result.trim = flag('trim') and not result.janitor and record(trim())

local stored, info = fields(call('HGETALL', state)), stream_info()
result.length = info and info.length or false
result.scheduled = call('ZCARD', schedule)
result.next_due = call('ZRANGE', schedule, 0, 0, 'WITHSCORES')[2] or false
result.dead_at, result.blocker = stored['dead-at'] or 0, stored.blocker or false

local existing = groups()
local lags = unread_by_group(info, existing)

-- `group` is nil if only our record of it is left.
local function describe(name, group)
  local known, loss, skip = read_group_state(name), read_loss(name), last_skip(name)
  local row = {
    name = name, exists = group ~= nil, policy = false, ends = 0, threshold = 0, members = 0, foreign = false,
    cursor = '0-0', pending = 0, lag = 0, oldest_age = 0,
    lost = loss.total, lost_at = loss.at, last_skip = skip and record(skip) or false,
  }
  if known then row.policy, row.ends, row.threshold = known.policy, known.ends, known.threshold end
  if not group then return record(row) end
  for _, consumer in ipairs(consumers(name)) do
    if not is_own(consumer.name) then
      row.foreign = true
    elseif consumer.name ~= WAITING and known and known.ends > now then
      row.members = row.members + 1
    end
  end
  row.cursor, row.pending = group.cursor, group.pending
  -- The next member of an unused live group skips these entries, so only Redis's own count is shown.
  local unused = known and not known.durable and known.ends <= now and not row.foreign
  row.lag = unused and not group.lag and 0 or lags[name]
  local oldest = call('XPENDING', stream, name)[2] or row.lag > 0 and id_of_next_entry(group.cursor)
  if oldest then row.oldest_age = math.max(now - id_millis(oldest), 0) end
  return record(row)
end

result.groups = {}
for _, group in ipairs(existing) do
  table.insert(result.groups, describe(group.name, group))
  stored['group:' .. group.name] = nil
end
for field in pairs(stored) do
  local vanished = string.match(field, '^group:(.*)$')
  if vanished then table.insert(result.groups, describe(vanished)) end
end
return record(result)
