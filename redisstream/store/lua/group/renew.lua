-- What joining and staying in a group have in common.
--#include member
--#include dissolve
--#include lookup

-- A durable group stays so, unless a member that asks for `live` by name has it to itself.
local function policy_for(known, alone)
  if known and known.durable and (args.policy == '' or (args.policy == 'live' and not alone)) then
    return known.policy
  end
  return args.policy == '' and 'live' or args.policy
end

local function last_expiry(leases)
  local last = 0
  for _, lease in pairs(leases) do last = math.max(last, lease.expiry) end
  return last
end

-- Renews our lease, also in `leases`, and the group's state. Returns whether the group is durable.
local function renew(leases, alone)
  local before = leases[me] and leases[me].token == args.token and leases[me] or {sync = 0}
  result.tenure = before.tenure or time[1] .. '.' .. time[2]
  leases[me] = {expiry = now + number('lease'), token = args.token, tenure = result.tenure,
                ready = flag('ready'), profile = args.profile, sync = math.max(before.sync, number('sync'))}
  write_lease(me, leases[me])
  local known = read_group_state(group)
  result.policy = policy_for(known, alone)
  write_group_state(group, result.policy, last_expiry(leases), args.threshold)
  result.converted = known ~= nil and known.durable and result.policy == 'live'
  result.alone = alone
  return result.policy ~= 'live'
end

-- Creates the group, which may have vanished under its members: `restored` tells them. Waiting
-- entries become pending again, with fresh attempts, as far as one run can manage. Returns its cursor.
local function create_group(start, creator)
  local cursor = place_group(group, false, start)
  call('HSET', members, 'restored', time[1] .. '.' .. time[2] .. creator)
  local most, left_out = 10 * BATCH, dissolve_lines()
  for _, id in ipairs(call('ZRANGE', retries, 0, most - 1)) do move(id, WAITING, 0, 1, 'FORCE') end
  local beyond = call('ZRANGE', retries, most, most)[1]
  if beyond then tally('trimmed', beyond, call('ZCARD', retries) - most + left_out) end
  return cursor
end

-- Ends `restored` if the group's creator had just come, and may have started beyond where it had stood.
local BY_NEWCOMER = ' joined'
