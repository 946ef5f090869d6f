-- Closes a feed. What it held goes to the others; in a live group with no others, it is skipped.
--#include member
--#include lookup
result.more = false
local leases, found = read_members(), pending_count(group)
if leases[me] and leases[me].token ~= args.token then return reply() end
if flag('needs_group') and (not found or news_of_restoration()) then return refusal() end
leases[me] = nil
local alone, last_expiry, keyed_peer = true, now, false
for _, lease in pairs(leases) do
  alone, last_expiry = alone and has_lapsed(lease), math.max(last_expiry, lease.expiry)
  keyed_peer = keyed_peer or string.find(lease.profile, '^subscribeType key_shared,')
end

local known = read_group_state(group)
if found then
  if known and not known.durable and alone then
    local oldest = call('XPENDING', stream, group)[2]
    discard(me, 'skipped')
    discard(WAITING, 'skipped')
    forget_waiting()
    if oldest then record_skip(group, result.skipped or 0, id_before(oldest)) end
  end
  local entries = pending(me, BATCH)
  for _, entry in ipairs(entries) do release(entry) end
  result.more = #entries == BATCH
  if result.more then return reply() end
  call('XGROUP', 'DELCONSUMER', stream, group, me)
  if not pending(WAITING, 1)[1] then call('XGROUP', 'DELCONSUMER', stream, group, WAITING) end
  prune_notes()
end

-- The next key_shared member rebuilds the index, and no other would keep it up to date.
if not keyed_peer then call('UNLINK', lines) end
if known then write_group_state(group, known.policy, last_expiry, known.threshold) end
if next(leases) == nil then
  call('UNLINK', members, wake)
else
  delete_lease(me)
  if call('HGET', members, 'active') == me then call('HDEL', members, 'active') end
  redis.pcall('XGROUP', 'DELCONSUMER', wake, group, me)
  wake_one()
end
return reply()
