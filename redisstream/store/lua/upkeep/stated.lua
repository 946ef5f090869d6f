-- Tells a limit that a publisher states from one that only readers do. A limit is "setting:value".
--   want:<limit>     When it expires, whoever stated it last.
--   readers:<limit>  "expiry until": the expiry that a reader last gave it, and until when a publisher
--                    states it too, or 0. Older versions leave this field as it is, so it counts only
--                    while the two expiries match. They cannot say what they are, and count as publishers.

-- 0 if only readers state the limit. `stored` is the topic's state.
local function publisher_states_until(stored, limit)
  local expiry = tonumber(stored['want:' .. limit] or 0)
  local readers_expiry, ends = string.match(stored['readers:' .. limit] or '', '^(%d+) (%d+)$')
  -- A negative expiry is a period of grace (announce.lua), which anyone may have begun.
  if ends and (expiry < 0 or expiry == tonumber(readers_expiry)) then return tonumber(ends) end
  return math.abs(expiry)
end
