-- Opens a feed. Only a member that has a live group to itself moves the cursor.
--#include renew
--#include loss
local exists = pending_count(group)
local info = exists and stream_info()

-- On a very crowded topic the caller lists the groups, and comes again with ours in the list and this time in
-- `listed_after`. That cursor may be behind by then. It is only reported, or else replaced by a skip.
result.wants_listing = exists and info.groups > MOST_GROUPS_LISTED and not list[1] or false
if result.wants_listing then
  note_cost(info)
  result.wait = true
  return reply()
end

-- A skip is counted from the cursor, so there the listing must be later than the last member's reads.
local function find_our_group(known, may_skip)
  local listed = listed_group(1)
  if not listed or may_skip and known and known.ends > number('listed_after') then return find_group(group) end
  if listed.lag and listed['entries-read'] then listed.lag = info.added - listed['entries-read'] end
  return listed
end

local leases = read_members()
local repeated = leases[me] and leases[me].token == args.token
local living, unconfirmed, dead, were_parked = 0, 0, 0, false
for name, lease in pairs(leases) do
  if name ~= me and lease.parked then -- It may have died long ago, so it must show that it has not.
    unpark(name, lease, now)
    were_parked = true
  end
  if name ~= me and (is_dead(lease) or lease.unconfirmed and has_lapsed(lease)) then
    dead = dead + 1
  elseif name ~= me and lease.unconfirmed then
    unconfirmed = unconfirmed + 1
  elseif name ~= me then
    living = living + 1
  end
end
local alone = living + unconfirmed == 0

-- Whether a live group skips hangs on who else has it open. After an outage or a step back of the
-- clock, the other members need time to show that they do.
local known = read_group_state(group)
local live = policy_for(known, alone) == 'live'
local found = exists and find_our_group(known, live and alone)
local in_question = unconfirmed > 0 or (dead > 0 and flag('after_outage'))
result.wait = found and live and living == 0 and in_question and not repeated or false
if result.wait then
  if were_parked then wake_one() end
  return reply()
end

-- Returns the new cursor.
local function skip_to_start()
  local oldest = call('XPENDING', stream, group)[2]
  local read_before = found['entries-read']
  add_loss(info, found, 0) -- This mends the group's `lag`, which a restart of Redis leaves too high.
  local behind, exact = unread(info, found['entries-read'] == read_before and found or find_group(group))
  for _, consumer in ipairs(consumers(group)) do discard(consumer.name, 'skipped') end
  for name in pairs(leases) do
    delete_lease(name)
    leases[name] = nil
  end
  forget_waiting()
  call('UNLINK', wake)
  local cursor, ahead = place_group(group, true, args.start)
  if behind > ahead then tally('skipped', found.cursor, behind - ahead) end
  result.at_least = not exact
  result.undo = oldest and id_before(oldest) or found.cursor
  record_skip(group, result.skipped or 0, result.undo)
  return cursor
end

-- Whether this is the group that takes over from an outbox's per-pod groups. A topic's name can
-- mislead, so its last entry must be one of daprd's events too.
local function succeeds_outbox_groups()
  if not flag('outbox') or group ~= 'outbox' then return false end
  local last = call('XREVRANGE', stream, '+', '-', 'COUNT', 1)[1]
  return last and string.find(fields(last[2]).data or '', '"id":"outbox-', 1, true)
end

-- daprd hangs on an outbox event that it has already forwarded. So that group starts at the
-- furthest cursor of the others, and with what the groups that are there still have pending.
local function create_outbox_group()
  local others, furthest = groups(), '0-0'
  for _, other in ipairs(others) do
    if is_before(furthest, other.cursor) then furthest = other.cursor end
  end
  local cursor = create_group(furthest, BY_NEWCOMER)
  for _, other in ipairs(others) do
    if other.cursor == furthest then
      for _, entry in ipairs(call('XPENDING', stream, other.name, '-', '+', other.pending)) do
        if move(entry[1], WAITING, 0, 1, 'FORCE') then call('ZADD', retries, 0, padded(entry[1])) end
      end
    end
  end
  return cursor
end

local placed_at
result.at_least, result.undo = false, false
if not found then
  if alone then forget_waiting() end
  if succeeds_outbox_groups() then
    placed_at = create_outbox_group()
  elseif args.policy == 'all' then
    placed_at = create_group('0-0', '') -- It passes over nothing, so no other member need move it back.
  else
    placed_at = create_group(args.start, BY_NEWCOMER)
  end
elseif live and not repeated then
  if alone then placed_at = skip_to_start() else discard(me, 'stale') end
elseif leases[me] and not repeated then
  -- An earlier process of this name has died without leaving.
  for _, entry in ipairs(pending(me, BATCH)) do note_interruption(entry[1]) end
end
start_gaps(placed_at ~= nil)
note_cost(latest_info)
-- Last, since a script that fails keeps its writes, and this one says that the joining is done.
renew(leases, alone)
if not alone then wake_one() end
result.cursor = placed_at or found.cursor
result.restoration = call('HGET', members, 'restored')
return reply()
