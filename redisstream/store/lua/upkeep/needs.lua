-- What a stream's groups need trimming to leave. It is summed up group by group, so a crowded stream's
-- can be carried from step to step. Groups move forward, so an old sum only keeps more than it must.
--   trimAcked, streamTTL, maxLenApprox
--       For the groups that hold that setting back: `pending`, their oldest pending entry, and `cursor`,
--       their lowest cursor. Each is a hold: {id, group}. Absent if no group counts.
--   slowest  The lowest cursor of a group that can lose entries.
--#include topic
--#include abandoned
local json = cjson -- luacheck: read globals cjson

-- The settings to sum up for: trimAcked if it is on, and each limit that only readers state.
local function new_needs(limits, unsparing)
  local function spares(setting) return (limits[setting] or 0) > 0 and not unsparing[setting] end
  local wanted = {
    trimAcked = limits.trimAcked == 1, streamTTL = spares('streamTTL'), maxLenApprox = spares('maxLenApprox'),
  }
  return {wanted = wanted}
end

-- A live group with no member loses nothing: its next member skips those entries anyway.
local function can_lose(known) return known and (known.durable or known.ends > now) end

local function note_hold(needs, setting, kind, id, group)
  needs[setting] = needs[setting] or {}
  local hold = needs[setting][kind]
  if id and (not hold or is_before(id, hold.id)) then needs[setting][kind] = {id = id, group = group} end
end

-- `group` is one of groups(), and `known` our record of it.
local function add_needs(needs, stored, info, group, known)
  local name, cursor = group.name, group.cursor
  if can_lose(known) and (not needs.slowest or is_before(cursor, needs.slowest)) then needs.slowest = cursor end

  local lapsed = known and not can_lose(known)
  if needs.wanted.trimAcked and not (lapsed and is_abandoned(known, number('grace'))) then
    local blamed = not lapsed and name -- A live group with no member is never named as a blocker.
    note_hold(needs, 'trimAcked', 'pending', group.pending > 0 and call('XPENDING', stream, name)[2], blamed)
    note_hold(needs, 'trimAcked', 'cursor', cursor, blamed)
  end

  -- A limit of readers spares a group unless that is live, or has stated the setting itself.
  if known and not known.durable then return end
  for _, setting in ipairs({'streamTTL', 'maxLenApprox'}) do
    if needs.wanted[setting] and not stored['accepts:' .. setting .. ':' .. name] then
      -- A pending entry that is already gone holds nothing back.
      local pending = group.pending > 0 and info.first and call('XPENDING', stream, name, info.first, '+', 1)[1]
      note_hold(needs, setting, 'pending', pending and pending[1], name)
      note_hold(needs, setting, 'cursor', cursor, name)
    end
  end
end

-- The oldest entry that this setting must leave, as a hold, or nil.
local function oldest_hold(needs, setting)
  local holds = needs[setting]
  if not holds then return nil end
  local next_id = id_of_next_entry(holds.cursor.id)
  if not next_id or holds.pending and is_before(holds.pending.id, next_id) then return holds.pending end
  return {id = next_id, group = holds.cursor.group}
end
