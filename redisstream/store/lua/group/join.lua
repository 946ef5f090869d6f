-- Opens a feed. Only a member that has a live group to itself moves the cursor.
--#include lease
local leases = read_members()
local repeated = leases[me] and leases[me].token == args.token
local living, lapsed = 0, 0
for name, lease in pairs(leases) do
  if name ~= me and lease.expiry > math.min(now, number('horizon')) then
    living = living + 1
  elseif name ~= me then
    lapsed = lapsed + 1
  end
end

-- After an outage every lease has lapsed, and their holders need time to come back.
local found, live = find_group(group), policy_for(read_group_state(group), living == 0) == 'live'
if found and live and living == 0 and lapsed > 0 and flag('patient') then return record{wait = true} end

-- The greatest ID below `id`.
local function id_before(id)
  local millis, sequence = id_parts(id)
  if sequence ~= '0' then return millis .. '-' .. string.format('%.0f', sequence - 1) end
  return string.format('%.0f', millis - 1) .. '-18446744073709551615'
end

local function skip_to_start()
  local oldest = call('XPENDING', stream, group)[2]
  local behind, exact = unread(stream_info(), found)
  for _, consumer in ipairs(consumers(group)) do discard(consumer.name, 'skipped') end
  for name in pairs(leases) do
    if name ~= me then call('HDEL', members, name) end
  end
  call('UNLINK', retries, wake)
  local ahead = place_group(group, true, args.start)
  if behind > ahead then tally('skipped', found.cursor, behind - ahead) end
  result.at_least = not exact
  result.undo = oldest and id_before(oldest) or found.cursor
end

if not found then
  call('UNLINK', retries)
  place_group(group, false, args.policy == 'all' and '0-0' or args.start)
elseif live and not repeated then
  if living == 0 then skip_to_start() else discard(me, 'stale') end
end
-- Last, since a script that fails keeps its writes, and this one says that the joining is done.
renew(living == 0)
if living > 0 then wake_one() end
result.cursor = find_group(group).cursor
result.alone = living == 0
result.restoration = call('HGET', members, 'restored')
return record(result)
