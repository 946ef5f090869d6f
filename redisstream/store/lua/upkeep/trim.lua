-- One bounded step of a stream's retention.
--#include cut

-- For each kind, the opinion that keeps the most. 0 keeps everything.
local function retention(stored)
  local limits = {}
  for field in pairs(stored) do
    local kind, text = string.match(field, '^want:(%a+):(%d+)$')
    if kind then
      local value, other = tonumber(text), limits[kind]
      limits[kind] = (value == 0 or other == 0) and 0 or math.max(value, other or 0)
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

-- An outage lapses every lease. So a live group has no member only if its last lease had ended
-- by the time of an earlier step, and the member has had a lease's time since then to return.
local function is_abandoned(stored, known)
  local horizon, looked = string.match(stored.looked or '0 0', '(%d+) (%d+)')
  if known.ends > tonumber(horizon) and now - looked >= number('spare') then
    horizon = looked
    set_field(stored, 'looked', horizon .. ' ' .. now)
  end
  return known.ends <= tonumber(horizon)
end

-- The oldest entry that a group still needs, or `limit` if that is older; nil if there is no group
-- to count. Then the group that needs it, unless that one is about to be left out.
local function oldest_needed(stored, limit)
  local oldest, needed_by
  for _, group in ipairs(groups()) do
    local known = read_group_state(group.name)
    local lapsed = known and not known.durable and known.ends <= now
    if not (lapsed and is_abandoned(stored, known)) then
      local next_entry = call('XRANGE', stream, '(' .. group.cursor, '+', 'COUNT', 1)[1]
      oldest = oldest or limit
      for _, id in pairs({call('XPENDING', stream, group.name)[2], next_entry and next_entry[1]}) do
        if id and is_before(id, oldest) then oldest, needed_by = id, not lapsed and group.name end
      end
    end
  end
  return oldest, needed_by
end

-- The newest entries are spared: a subscription that is opening may start before them.
local function trim_acked(result, stored, wanted)
  local oldest, needed_by
  if wanted then oldest, needed_by = oldest_needed(stored, (now - number('spare')) .. '-0') end
  if oldest then cut(result, 'MINID', oldest) end
  if flag('continued') then return end
  -- A group blocks trimming if it has needed the same old entry since the last turn.
  result.blocker = needed_by and stored.needed == oldest and needed_by or nil
  set_field(stored, 'blocker', result.blocker)
  set_field(stored, 'needed', needed_by and oldest or nil)
end

local function durable_groups()
  local durable = {}
  for _, group in ipairs(groups()) do
    local known = read_group_state(group.name)
    if known and known.durable then durable[#durable + 1] = group end
  end
  return durable
end

local function trim(result)
  result.expired, result.losses = 0, {}
  local stored = fields(call('HGETALL', state))
  local limits, durable = retention(stored), durable_groups()
  -- An audit needs `entries-read`. Redis 6.2 has none, nor has a group that was placed mid-stream.
  local unaudited = {}
  for _, group in ipairs(durable) do
    if not group['entries-read'] then table.insert(unaudited, group) end
  end
  local apply = unaudited[1] and cut_and_count or cut
  local ttl, longest = limits.streamTTL or 0, limits.maxLenApprox or 0
  if ttl > 0 and ttl < now then apply(result, 'MINID', now - ttl, unaudited) end
  if longest > 0 then apply(result, 'MAXLEN', longest, unaudited) end
  trim_acked(result, stored, limits.trimAcked == 1)

  local info = durable[1] and stream_info()
  for _, group in ipairs(durable) do
    -- Reads do not replicate this count, and a replica with an old one would report a false loss.
    if result.expired > 0 and group['entries-read'] then
      write_even_if_full(state)
      call('XGROUP', 'SETID', stream, group.name, group.cursor, 'ENTRIESREAD', group['entries-read'])
    end
    audit(info, group)
    local lost = collect_loss(group.name)
    if lost > 0 then table.insert(result.losses, {group.name, lost, group.cursor}) end
  end
end
