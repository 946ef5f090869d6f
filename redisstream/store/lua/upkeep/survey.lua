-- Reads a topic's figures. With `trim`, it first trims the stream if that has no janitor.
-- For a crowded topic it leaves both the groups and the trimming to further steps.
--#include visit
--#include role_lease
--#include describe
local schedule = KEYS[3]
check_format(state)
local topic = read_topic()
if flag('trim') then note_cost(topic.info) end
local cursor, records = unpack(call('HSCAN', state, 0, 'MATCH', 'group:*', 'COUNT', 500))
local listed = cursor == '0' and few_groups(topic.info)

local result = {now = now, janitor = lease_holder(state, 'janitor') or false, crowded = not listed, groups = {}}
local trims = flag('trim') and not result.janitor
result.needs = trims and not listed and first_needs(topic)
result.trim = trims and listed and trim_for_all(topic, listed) or false

local stored, info = topic.stored, topic.info
result.length, result.contents = info and info.length or false, contents(info)
result.trim_due = trim_due(stored, topic.limits, info)
result.scheduled = call('ZCARD', schedule)
result.next_due = result.scheduled > 0 and call('ZRANGE', schedule, 0, 0, 'WITHSCORES')[2]
result.dead_at, result.blocker = stored['dead-at'] or 0, stored.blocker or false
if not listed then return record(result) end

local exists = {}
for i, group in ipairs(listed) do
  result.groups[i], exists[group.name] = describe(info, group.name, group, read_group_state(group.name)), true
end
for i = 1, #records, 2 do
  local name = string.sub(records[i], #'group:' + 1)
  if not exists[name] then table.insert(result.groups, describe(info, name, nil, read_group_state(name))) end
end
return record(result)
