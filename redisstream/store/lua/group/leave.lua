-- Closes a feed. What it held goes to the others; in a live group with no others, it is skipped.
--#include member
local leases = read_members()
if leases[me] and leases[me].token ~= args.token then return record(result) end
leases[me] = nil
local ends = now
for _, lease in pairs(leases) do ends = math.max(ends, lease.expiry) end

local known = read_group_state(group)
if find_group(group) then
  if known and not known.durable and ends == now then
    discard(me, 'skipped')
    discard(WAITING, 'skipped')
    call('UNLINK', retries)
  end
  local entries = pending(me, BATCH)
  for _, entry in ipairs(entries) do release(entry) end
  result.more = #entries == BATCH
  if result.more then return record(result) end
  call('XGROUP', 'DELCONSUMER', stream, group, me)
  if not pending(WAITING, 1)[1] then call('XGROUP', 'DELCONSUMER', stream, group, WAITING) end
end

if known then write_group_state(group, known.policy, ends, known.threshold) end
if next(leases) == nil then
  call('UNLINK', members, wake)
else
  call('HDEL', members, me)
  if call('HGET', members, 'active') == me then call('HDEL', members, 'active') end
  redis.pcall('XGROUP', 'DELCONSUMER', wake, group, me)
  wake_one()
end
return record(result)
