-- One bounded step of a stream's retention.
--#include loss
--#include cut
--#include abandoned
--#include stated
local AFTER_EVERY_ID = '18446744073709551615-18446744073709551615'

-- For each setting, the announced limit that keeps the most. 0 keeps everything.
-- Then the settings that spare no group: those that a publisher states.
local function retention(stored)
  local limits, unsparing = {}, {}
  for field in pairs(stored) do
    local setting, text = string.match(field, '^want:(%a+):(%d+)$')
    if setting then
      local value, other = tonumber(text), limits[setting]
      limits[setting] = (value == 0 or other == 0) and 0 or math.max(value, other or 0)
      if publisher_states_until(stored, setting .. ':' .. text) > 0 then unsparing[setting] = true end
    end
  end
  if stored['dead-at'] then return {streamTTL = limits.deadLetterTTL}, {streamTTL = true} end
  return limits, unsparing
end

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

-- The oldest entry that a group still needs, or `limit` if that is older; nil if there is no group
-- to count. Then the group that needs it, unless that is a live group with no member.
local function oldest_needed(limit)
  local oldest, needed_by
  for _, group in ipairs(groups()) do
    local known = read_group_state(group.name)
    local lapsed = known and not known.durable and known.ends <= now
    if not (lapsed and is_abandoned(known, number('grace'))) then
      oldest = oldest or limit
      for _, id in pairs({call('XPENDING', stream, group.name)[2], id_of_next_entry(group.cursor)}) do
        if id and is_before(id, oldest) then oldest, needed_by = id, not lapsed and group.name end
      end
    end
  end
  return oldest, needed_by
end

-- Recent entries are spared: a subscription that is opening may start before them.
-- Returns a hold, {id, group}, if a group needs an entry that would otherwise have gone.
local function trim_acked(step, stored, info)
  local oldest, needed_by = oldest_needed(first_recent_id(stored, info))
  if oldest then cut(step, 'MINID', oldest) end
  return needed_by and {id = oldest, group = needed_by}
end

-- The oldest entry that a limit of readers must spare, as a hold, or nil. It spares what a group has
-- yet to handle, unless that group is live or has stated the setting itself.
local function oldest_spared(stored, setting, first)
  local hold, slowest
  local function consider(id, group)
    if id and (not hold or is_before(id, hold.id)) then hold = {id = id, group = group.name} end
  end
  for _, group in ipairs(groups()) do
    local known = read_group_state(group.name)
    if (not known or known.durable) and not stored['accepts:' .. setting .. ':' .. group.name] then
      -- A pending entry that is already gone holds nothing back.
      local pending = group.pending > 0 and call('XPENDING', stream, group.name, first, '+', 1)[1]
      consider(pending and pending[1], group)
      if not slowest or is_before(group.cursor, slowest.cursor) then slowest = group end
    end
  end
  if slowest then consider(id_of_next_entry(slowest.cursor), slowest) end
  return hold
end

-- The first entry, if a cut would remove it.
local function first_past_limit(rule, threshold)
  if rule == 'MAXLEN' and call('XLEN', stream) <= threshold then return nil end
  local entry = call('XRANGE', stream, '-', rule == 'MINID' and '(' .. threshold or '+', 'COUNT', 1)[1]
  return entry and entry[1]
end

-- A group blocks trimming if it has needed the same old entry since the last turn.
local function note_blocker(step, stored, hold)
  step.blocker = hold and stored.needed == hold.id and hold.group or false
  set_field(stored, 'blocker', step.blocker or nil)
  set_field(stored, 'needed', hold and hold.id or nil)
end

-- A live group with no member loses nothing: its next member skips those entries anyway.
local function groups_that_can_lose()
  local found = {}
  for _, group in ipairs(groups()) do
    local known = read_group_state(group.name)
    if known and (known.durable or known.ends > now) then
      group.lost = 0
      found[#found + 1] = group
    end
  end
  return found
end

local function trim()
  local step = {expired = 0, more = false, blocker = false, losses = {}}
  local stored = fields(call('HGETALL', state))
  local limits, unsparing = retention(stored)
  local counted = groups_that_can_lose()
  local info = (counted[1] or limits.trimAcked == 1) and stream_info()
  for _, group in ipairs(counted) do audit(info, group) end

  local hold
  local function apply(setting, rule, threshold)
    if unsparing[setting] then return cut_and_count(step, rule, threshold, info, counted) end
    local first = first_past_limit(rule, threshold)
    if not first then return end
    local spared = oldest_spared(stored, setting, first)
    cut_and_count(step, rule, threshold, info, counted, spared and spared.id)
    if spared and first_past_limit(rule, threshold) then hold = spared end
  end
  local ttl, longest = limits.streamTTL or 0, limits.maxLenApprox or 0
  if ttl > 0 and ttl < now then apply('streamTTL', 'MINID', (now - ttl) .. '-0') end
  if longest > 0 then apply('maxLenApprox', 'MAXLEN', longest) end
  if info and limits.trimAcked == 1 then hold = trim_acked(step, stored, info) or hold end
  if not flag('continued') then note_blocker(step, stored, hold) end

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
  return step
end
