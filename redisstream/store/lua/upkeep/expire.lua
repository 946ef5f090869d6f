-- Destroys a live group that has had no member for its inactiveThreshold, or forgets a group that
-- is gone, with our keys for it.
--#include member
-- This also tells whether the group exists, at a cost that does not grow with the other groups.
local held = redis.pcall('XPENDING', stream, group)
if held.err and not string.find(held.err, 'NOGROUP', 1, true) then return held end
local known, exists = read_group_state(group), not held.err
local kept = record{destroyed = false}
if not known or known.ends + number('grace') > now then return kept end
if exists then
  if known.durable or known.threshold == 0 or known.ends + known.threshold > now then return kept end
  for _, consumer in ipairs(consumers(group)) do
    if not is_own(consumer.name) then return kept end
  end
end

if exists then call('XGROUP', 'DESTROY', stream, group) end
forget_group_state(group)
call('UNLINK', members, retries, wake, notes, lines)
return record{destroyed = exists and record{pending = held[1], oldest_pending = held[2]}}
