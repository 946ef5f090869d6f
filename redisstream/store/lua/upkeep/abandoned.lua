-- Tells a group whose members are gone from one whose leases have only just lapsed.
--#include topic

-- An outage, or a clock that steps forward, ends every lease at once. So a group is abandoned only
-- if an earlier visit found its last lease ended, and its members have since had `grace` to return.
-- The field `looked` has the times of two visits: one at least that long ago, and a later one.
local function is_abandoned(known, grace)
  if known.ends > now then return false end
  local earlier, later = string.match(call('HGET', state, 'looked') or '0 0', '(%d+) (%d+)')
  earlier, later = tonumber(earlier), tonumber(later)
  if later > now then earlier, later = 0, 0 end -- The clock has stepped back.
  if known.ends > earlier and now - later >= grace then
    earlier = later
    write_even_if_full(state)
    call('HSET', state, 'looked', earlier .. ' ' .. now)
  end
  return known.ends <= earlier
end
