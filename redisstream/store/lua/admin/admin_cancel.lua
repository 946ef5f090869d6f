-- Deletes a scheduled message, unless it has been published since it was listed. Numbers start again
-- when a schedule empties, so the due time and the data's digest must match too.
--#include hashes
local state, schedule, bodies = KEYS[2], KEYS[3], KEYS[4]
check_format(state)
local name = args.number
local cancelled = tonumber(call('ZSCORE', schedule, name) or '') == number('due') and
    redis.sha1hex(call('HGET', bodies, name .. ':data') or '') == args.digest
if cancelled then
  call('ZREM', schedule, name)
  call('HDEL', bodies, name .. ':data', name .. ':metadata', name .. ':origin')
  if call('EXISTS', schedule) == 0 then call('UNLINK', bodies) end
end
return record{cancelled = cancelled}
