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

local alone, has_lapsed_peer = true, false
result.peers, result.ready_peers, result.other_profile = 0, 0, false
for name, lease in pairs(leases) do
  if name ~= me and is_dead(lease) then
    delete_lease(name)
    leases[name] = nil
  elseif name ~= me and has_lapsed(lease) then
    alone, has_lapsed_peer = false, true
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

-- Recreates the group if it has vanished, or moves it to where it should be. Returns it.
local function repair_group(found, news, durable)
  if not found then
    create_group(last_position(), '')
  elseif news and durable and string.find(news, BY_NEWCOMER) and is_before(last_position(), found.cursor) then
    -- The newcomer has started beyond entries that nobody has read.
    place_group(group, true, last_position())
  elseif not news and not durable and is_before(found.cursor, args.position) then
    -- Redis has come back with older data.
    place_group(group, true, args.position)
  else
    return found
  end
  return find_group(group)
end

-- A sync that is not thorough does without XINFO, unless it finds something amiss. So does a routine one on a
-- very crowded topic, once the group has a checkpoint. The member's own position then stands in for the cursor.
local total, news = pending_count(group), news_of_restoration()
local amiss = flag('in_doubt') or not total or news ~= false or result.lapsed
local spared = flag('thorough') and not amiss and noted_cost() == 'very crowded' and read_loss(group).checkpoint ~= nil
local thorough = amiss or flag('thorough') and not spared
local found = thorough and find_group(group)
local durable = renew(leases, alone)
local went_back = thorough and (not found or news ~= false or is_before(found.cursor, args.position))
result.stream_lost = went_back and not has_entry(args.position)
if thorough then
  found = repair_group(found, news, durable)
  total = found.pending
end
result.cursor = thorough and found.cursor or spared and args.position
result.restoration = call('HGET', members, 'restored')
call('XGROUP', 'CREATECONSUMER', stream, group, me)
redis.pcall('XGROUP', 'CREATE', wake, group, '$', 'MKSTREAM')
call('XGROUP', 'DELCONSUMER', wake, group, me)

-- Does without the cursor, which is at or beyond the member's position. What was trimmed before that position
-- was counted ahead of the read. What may have been trimmed after it is left for an audit to count.
local function move_checkpoint_to(info, position)
  local loss = read_loss(group)
  if not is_before(loss.checkpoint.cursor, position) or is_before(info.last, position) then return end
  if position ~= info.last and is_trimmed(info, position) then return end
  local after, exact = count_after(info, position)
  loss.checkpoint = new_checkpoint(info.last, position, info.added and exact and info.added - after or nil)
  write_loss(group, loss)
end

sweep(leases, durable, total)
result.quick_syncs = 0
if spared or thorough then
  local info = stream_info()
  if spared then move_checkpoint_to(info, args.position) else audit(info, found) end
  note_cost(info)
  result.quick_syncs = cost_of_xinfo(info)
end
local unread_loss = collect_loss(group)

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
local leaves_work = result.due and not flag('ready') and result.ready_peers > 0 and not flag('heard_wake')
if leaves_work or (result.claimed and result.peers > 0) then wake_one() end
local last_wake = call('XREVRANGE', wake, '+', '-', 'COUNT', 1)[1]
result.last_wake = last_wake and last_wake[1] or '0-0'

local function is_idle()
  if total > 0 or result.due or result.more or result.lapsed or news or has_lapsed_peer then return false end
  return not (result.cursor and is_before(result.cursor, args.quiet_after) or id_of_next_entry(args.quiet_after))
end
result.parked = number('park_for') > 0 and is_idle()
if result.parked then
  leases[me].expiry, leases[me].parked = now + number('park_for'), {after = args.quiet_after, grace = args.lease}
  write_lease(me, leases[me])
  write_group_state(group, result.policy, last_expiry(leases), args.threshold)
end
return reply(unread_loss, result.cursor or args.position)
