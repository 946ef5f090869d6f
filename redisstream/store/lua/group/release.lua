-- Offers the member's pending entries to the group, except those in the list, which it still holds.
--#include member
if not is_up_to_date() then return refusal() end
local keep = {}
for _, id in ipairs(list) do keep[id] = true end

local entries, released = pending(me, BATCH, '(' .. args.after), false
for _, entry in ipairs(entries) do
  if not keep[entry[1]] then
    release(entry)
    released = true
  end
end
result.after = #entries == BATCH and entries[BATCH][1]

-- A standby holds nothing on purpose, and neither does a member that has gone. What is pending under
-- their names was taken by a read that reached Redis late, and the active member needs it first.
local function release_strays()
  local known = read_group_state(group)
  for _, consumer in ipairs(consumers(group)) do
    local name = consumer.name
    if consumer.pending > 0 and is_own(name) and name ~= me and name ~= WAITING then
      local lease = read_lease(name)
      if lease and lease.profile == args.profile or not lease and known and known.durable then
        for _, entry in ipairs(pending(name, BATCH)) do release(entry) end
        if consumer.pending > BATCH then result.after = result.after or args.after end
      end
    end
  end
end
if flag('failover') and call('HGET', members, 'active') == me then release_strays() end

if released and flag('wake') then wake_one() end
result.cursor = find_group(group).cursor
note_due()
return reply()
