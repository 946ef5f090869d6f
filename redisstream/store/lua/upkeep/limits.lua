-- The retention limits in a topic's state. The state has fields for each group, so it is never read whole.
--#include clock
--#include stream
--#include stated

-- The state as a table that fetches each field when it is first asked for.
local function state_fields()
  return setmetatable({}, {__index = function(known, field)
    known[field] = call('HGET', state, field) or nil
    return rawget(known, field)
  end})
end

-- Redis looks at every field for this, but that costs a fraction of handing them all to Lua.
-- Also says whether the state is large.
local function matching_fields(pattern)
  local found, cursor, pages = {}, '0', 0
  repeat
    local page = call('HSCAN', state, cursor, 'MATCH', pattern, 'COUNT', 500)
    for i = 1, #page[2], 2 do found[page[2][i]] = page[2][i + 1] end
    cursor, pages = page[1], pages + 1
  until cursor == '0'
  return found, pages > 1
end

-- For each setting, the announced limit that keeps the most. 0 keeps everything.
-- Then the settings that spare no group: those that a publisher states.
-- `stated` has the `want:` fields, if the caller has read them already.
local function retention(stored, stated)
  local limits, unsparing = {}, {}
  for field in pairs(stated or (matching_fields('want:*'))) do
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

-- When trimming may next have work to do if nothing is added to the stream, or false for never.
local function trim_due(stored, limits, info)
  if stored.needed then return now end -- A group holds it back, or did so at the last step.
  if not info or not info.first then return false end
  local ttl, longest = limits.streamTTL or 0, limits.maxLenApprox or 0
  if limits.trimAcked == 1 and info.groups > 0 or longest > 0 and info.length > longest then return now end
  -- An ID can be far ahead of the clock, and a reply's numbers must fit in 64 bits.
  return ttl > 0 and math.min(id_millis(info.first) + ttl + 1, 2 ^ 53)
end
