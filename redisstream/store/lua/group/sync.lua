-- A member's regular visit: renews its lease, repairs the group, and says how things stand.
--#include renew
--#include loss
--#include sweep
local leases = read_members()
local mine = leases[me]
result.usurped = mine ~= nil and mine.token ~= args.token and not has_lapsed(mine)
if result.usurped then return reply() end
if mine and mine.token == args.token and number('sync') < mine.sync then return refusal() end
result.lapsed = not is_unbroken(mine)

local alone = true
result.peers, result.ready_peers, result.other_profile = 0, 0, false
for name, lease in pairs(leases) do
  if name ~= me and is_dead(lease) then
    delete_lease(name)
    leases[name] = nil
  elseif name ~= me and has_lapsed(lease) then
    alone = false
    look_again_in(number('lease') / 10)
  elseif name ~= me then
    alone = false
    look_again_in(lease.expiry - now + 2)
    result.peers, result.ready_peers = result.peers + 1, result.ready_peers + (lease.ready and 1 or 0)
    if lease.profile ~= args.profile then result.other_profile = lease.profile end
  end
end

-- Where the group stood, as far as this member knows. If its position is ahead of the clock and of
-- the stream's end, which is not, then this is a new stream and all of it is unread.
local function last_position()
  local info = stream_info()
  local is_new = info and id_millis(args.position) > now and id_millis(info.last) <= now
  return is_new and '0-0' or args.position
end

local found, news = find_group(group), news_of_restoration()
local durable = renew(leases, alone)
if not found then
  create_group(last_position(), '')
elseif news and durable and string.find(news, BY_NEWCOMER) and is_before(last_position(), found.cursor) then
  -- The newcomer has started beyond entries that nobody has read.
  place_group(group, true, last_position())
elseif not news and not durable and is_before(found.cursor, args.position) then
  -- Redis has come back with older data.
  place_group(group, true, args.position)
else
  result.cursor = found.cursor
end
if not result.cursor then found = find_group(group) end
result.cursor, result.restoration = found.cursor, call('HGET', members, 'restored')
call('XGROUP', 'CREATECONSUMER', stream, group, me)
redis.pcall('XGROUP', 'CREATE', wake, group, '$', 'MKSTREAM')
call('XGROUP', 'DELCONSUMER', wake, group, me)

sweep(leases, durable, found.pending)
audit(stream_info(), found)
tally('trimmed', found.cursor, collect_loss(group))

result.standby = false
if flag('failover') then
  local active = call('HGET', members, 'active')
  if active == me and flag('yield') and result.ready_peers > 0 then
    call('HDEL', members, 'active')
    active = nil
    wake_one()
  elseif not (active and leases[active]) and (flag('ready') or result.ready_peers == 0) then
    call('HSET', members, 'active', me)
    active = me
  end
  result.standby = active ~= me
end
note_due()
-- The read of a member that accepts no work may have taken the wake that was meant for the others.
local leaves_work = result.due and not flag('ready') and result.ready_peers > 0
if leaves_work or (result.claimed and result.peers > 0) then wake_one() end
return reply()
