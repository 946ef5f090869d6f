-- A member's regular visit: renews its lease, repairs the group, and says how things stand.
-- Leases that ended before `horizon` are dead; it is 0 while the member judges nobody.
--#include lease
--#include loss
--#include sweep
local leases = read_members()
local mine = leases[me]
if mine and mine.token ~= args.token and mine.expiry > now then return record{usurped = true} end
result.lapsed = not mine or mine.token ~= args.token

local peers, fit_peers, alone = 0, 0, true
for name, lease in pairs(leases) do
  if name ~= me and lease.expiry < math.min(now, number('horizon')) then
    call('HDEL', members, name)
    leases[name] = nil
  elseif name ~= me then
    alone = false
    look_again_in(lease.expiry > now and lease.expiry - now + 2 or number('lease') / 10)
    if lease.expiry > now then
      peers, fit_peers = peers + 1, fit_peers + (lease.fit and 1 or 0)
      if lease.profile ~= args.profile then result.other_profile = lease.profile end
    end
  end
end
result.peers, result.fit_peers = peers, fit_peers

local found = find_group(group)
local durable = renew(alone)
leases[me] = true
if not found then
  place_group(group, false, args.position)
  call('HSET', members, 'restored', time[1] .. '.' .. time[2])
  -- Waiting entries become pending again, with fresh attempts, as far as one run can manage.
  local most = 10 * BATCH
  for _, id in ipairs(call('ZRANGE', retries, 0, most - 1)) do move(id, WAITING, 0, 1, 'FORCE') end
  local beyond = call('ZRANGE', retries, most, most)[1]
  if beyond then tally('trimmed', beyond, call('ZCARD', retries) - most) end
  found = find_group(group)
elseif not durable and is_before(found.cursor, args.position) then
  -- Redis has come back with older data.
  place_group(group, true, args.position)
  found = find_group(group)
end
result.restoration = call('HGET', members, 'restored')
result.cursor = found.cursor
call('XGROUP', 'CREATECONSUMER', stream, group, me)
redis.pcall('XGROUP', 'CREATE', wake, group, '$', 'MKSTREAM')
call('XGROUP', 'DELCONSUMER', wake, group, me)

sweep(leases, durable)
if durable then
  audit(stream_info(), found)
  tally('trimmed', found.cursor, collect_loss(group))
end

if flag('failover') then
  local active = call('HGET', members, 'active')
  if active == me and flag('yield') and fit_peers > 0 then
    call('HDEL', members, 'active')
    active = nil
    wake_one()
  elseif not (active and leases[active]) and (flag('fit') or fit_peers == 0) then
    call('HSET', members, 'active', me)
    active = me
  end
  result.standby = active ~= me
end
note_due()
-- An unfit member's own read may have taken the wake that was meant for the others.
local leaves_work = result.due and not flag('fit') and fit_peers > 0
if leaves_work or (result.claimed and peers > 0) then wake_one() end
return record(result)
