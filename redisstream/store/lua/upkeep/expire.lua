-- Destroys a live group that has had no member for its inactiveThreshold, or forgets a group that
-- is gone, with our keys for it.
--#include member
local known = read_group_state(group)
if not known or known.ends + number('grace') > now then return record(result) end
if find_group(group) then
  if known.durable or known.threshold == 0 or known.ends + known.threshold > now then return record(result) end
  for _, consumer in ipairs(consumers(group)) do
    if not is_own(consumer.name) then return record(result) end
  end
  local held = call('XPENDING', stream, group)
  if held[2] then tally('stale', held[2], held[1]) end
  call('XGROUP', 'DESTROY', stream, group)
  result.destroyed = true
end
call('HDEL', state, 'group:' .. group, 'lost:' .. group)
call('UNLINK', members, retries, wake)
return record(result)
