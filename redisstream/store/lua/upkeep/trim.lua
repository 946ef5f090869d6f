-- One bounded step of a stream's retention.
--#include loss
--#include cut
--#include abandoned
local AFTER_EVERY_ID = '18446744073709551615-18446744073709551615'

-- For each setting, the announced limit that keeps the most. 0 keeps everything.
local function retention(stored)
  local limits = {}
  for field in pairs(stored) do
    local setting, text = string.match(field, '^want:(%a+):(%d+)$')
    if setting then
      local value, other = tonumber(text), limits[setting]
      limits[setting] = (value == 0 or other == 0) and 0 or math.max(value, other or 0)
    end
  end
  if stored['dead-at'] then return {streamTTL = limits.deadLetterTTL} end
  return limits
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
local function trim_acked(step, stored, info, wanted)
  local oldest, needed_by
  if wanted then oldest, needed_by = oldest_needed(first_recent_id(stored, info)) end
  if oldest then cut(step, 'MINID', oldest) end
  if flag('continued') then return end
  -- A group blocks trimming if it has needed the same old entry since the last turn.
  step.blocker = stored.needed == oldest and needed_by or false
  set_field(stored, 'blocker', step.blocker or nil)
  set_field(stored, 'needed', needed_by and oldest or nil)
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
  local limits, counted = retention(stored), groups_that_can_lose()
  local info = (counted[1] or limits.trimAcked == 1) and stream_info()
  for _, group in ipairs(counted) do audit(info, group) end

  local ttl, longest = limits.streamTTL or 0, limits.maxLenApprox or 0
  if ttl > 0 and ttl < now then cut_and_count(step, 'MINID', (now - ttl) .. '-0', info, counted) end
  if longest > 0 then cut_and_count(step, 'MAXLEN', longest, info, counted) end
  trim_acked(step, stored, info, info and limits.trimAcked == 1)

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
