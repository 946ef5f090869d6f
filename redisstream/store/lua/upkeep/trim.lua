-- One bounded step of a stream's retention.
--#include loss
--#include cut
--#include limits
--#include needs
local AFTER_EVERY_ID = '18446744073709551615-18446744073709551615'

local function set_field(stored, field, value)
  if stored[field] == value then return end
  stored[field] = value
  write_even_if_full(state)
  if value then call('HSET', state, field, value) else call('HDEL', state, field) end
end

-- The first entry that may have been added within `grace`. An ID does not tell when that was, so the
-- field `tails` has the stream's last ID at two visits, and the time of the later one.
local function first_recent_id(stored, info)
  local earlier, later, at = string.match(stored.tails or '', '^(%S+) (%S+) (%d+)$')
  if not earlier or is_before(info.last, later) then
    earlier, later, at = '0-0', info.last, now
  elseif tonumber(at) > now then
    at = now -- The clock has stepped back.
  elseif now - at >= number('grace') and earlier ~= info.last and not flag('continued') then
    earlier, later, at = later, info.last, now
  end
  set_field(stored, 'tails', earlier .. ' ' .. later .. ' ' .. at)
  return id_of_next_entry(earlier) or AFTER_EVERY_ID
end

-- Recent entries are spared: a subscription that is opening may start before them.
-- Returns a hold if a group needs an entry that would otherwise have gone.
local function trim_acked(step, stored, info, needs)
  local recent = first_recent_id(stored, info)
  if not needs.trimAcked then return nil end
  local hold = oldest_hold(needs, 'trimAcked')
  if hold and not is_before(hold.id, recent) then hold = nil end
  cut(step, 'MINID', hold and hold.id or recent)
  return hold and hold.group and hold
end

-- The first entry, if a cut would remove it.
local function first_past_limit(rule, threshold)
  if rule == 'MAXLEN' and call('XLEN', stream) <= threshold then return nil end
  return id_of_next_entry('0-0', rule == 'MINID' and threshold)
end

-- A group blocks trimming if it has needed the same old entry since the last turn.
local function note_blocker(step, stored, hold)
  step.blocker = hold and stored.needed == hold.id and hold.group or false
  set_field(stored, 'blocker', step.blocker or nil)
  set_field(stored, 'needed', hold and hold.id or nil)
end

-- An audit may have to count entries. False if that has used up this step, and nothing may be cut.
local function audit_all(info, counted)
  for _, group in ipairs(counted) do
    if pages_counted >= 100 then return false end
    group.lost = 0
    audit(info, group)
  end
  return true
end

local function settle_losses(step, counted)
  local after_cuts = step.expired > 0 and counted[1] and stream_info()
  for _, group in ipairs(counted) do
    if after_cuts then
      add_loss(after_cuts, group, group.lost)
      -- This replicates the count, for older versions, which trust whatever a failover leaves of it.
      if group['entries-read'] then set_cursor(group.name, group.cursor, group['entries-read']) end
    end
    local lost = collect_loss(group.name)
    if lost > 0 then table.insert(step.losses, record{group = group.name, count = lost, cursor = group.cursor}) end
  end
end

-- The limits that cut by age or by length, each as {setting, rule, threshold}.
local function cuts_for(limits)
  local cuts, ttl, longest = {}, limits.streamTTL or 0, limits.maxLenApprox or 0
  if ttl > 0 and ttl < now then cuts[1] = {'streamTTL', 'MINID', (now - ttl) .. '-0'} end
  if longest > 0 then cuts[#cuts + 1] = {'maxLenApprox', 'MAXLEN', longest} end
  return cuts
end

-- `topic` has `stored`, `info`, `limits` and `unsparing`. A setting that spares groups applies only if
-- `needs` was summed up for it. `counted` are the groups whose losses to count, as listed by this very
-- script. With `read_by_all`, nothing after that ID is cut by age or length.
local function trim(topic, needs, counted, read_by_all)
  local step = {expired = 0, more = false, blocker = false, losses = {}}
  local stored, info, hold = topic.stored, topic.info, nil
  if not audit_all(info, counted) then
    step.more = true
    return step
  end

  local function apply(setting, rule, threshold)
    local unsparing = topic.unsparing[setting]
    if not (unsparing or needs.wanted[setting]) or not first_past_limit(rule, threshold) then return end
    local spared = not unsparing and oldest_hold(needs, setting)
    local keep_from, unread_id = spared and spared.id, read_by_all and id_of_next_entry(read_by_all)
    local stops_early = unread_id and (not keep_from or is_before(unread_id, keep_from))
    cut_and_count(step, rule, threshold, info, counted, stops_early and unread_id or keep_from)
    if not (spared or stops_early) or not first_past_limit(rule, threshold) then return end
    if stops_early then step.more = true else hold = spared end
  end
  for _, limit in ipairs(cuts_for(topic.limits)) do apply(unpack(limit)) end
  if info and topic.limits.trimAcked == 1 then hold = trim_acked(step, stored, info, needs) or hold end
  if not flag('continued') then note_blocker(step, stored, hold) end
  settle_losses(step, counted)
  return step
end

local function read_topic()
  local topic = {stored = state_fields(), info = stream_info()}
  topic.limits, topic.unsparing = retention(topic.stored)
  return topic
end
