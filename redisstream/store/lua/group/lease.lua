-- What joining and staying in a group have in common.
--#include member

-- A durable group stays so, unless a member that asks for `live` by name has it to itself.
local function policy_for(known, alone)
  if known and known.durable and (args.policy == '' or (args.policy == 'live' and not alone)) then
    return known.policy
  end
  return args.policy == '' and 'live' or args.policy
end

-- Renews our lease and the group's mark, and returns whether the group is durable.
local function renew(alone)
  local known, expiry = read_group_state(group), now + number('lease')
  local policy = policy_for(known, alone)
  call('HSET', members, me, table.concat({expiry, args.token, args.fit, args.profile}, '|'))
  write_group_state(group, policy, math.max(expiry, known and known.ends or 0), args.threshold)
  result.durable = policy ~= 'live'
  result.converted = known and known.durable and not result.durable
  return result.durable
end
