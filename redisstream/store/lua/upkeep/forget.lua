-- Deletes a topic's state if there is nothing left to look after.
--#include stream
--#include role_lease
local schedule, bodies = KEYS[3], KEYS[4]
check_format(state)
if call('XLEN', stream) > 0 or call('ZCARD', schedule) > 0 or lease_holder(state, 'janitor') then
  return record{forgotten = false}
end
for field, value in pairs(fields(call('HGETALL', state))) do
  local wanted = (field == 'scheduling' or string.find(field, '^want:')) and tonumber(value) > now
  if wanted or string.find(field, '^group:') then return record{forgotten = false} end
end
call('UNLINK', state, bodies)
return record{forgotten = true}
