-- Records how long an instance wants a topic kept. The list holds its limits, as "setting:value".
-- A limit that nobody renews is dropped only here, so it stays while no instance uses the topic.
--#include stream
check_format(state)
local empty = call('XLEN', stream) == 0 -- Fails if the key is no stream.
write_even_if_full(state)
local ours, differing = {}, {}
local dead_letters = call('HGET', state, 'dead-at') ~= false
for _, limit in ipairs(list) do
  local setting = string.match(limit, '^%a+')
  if (setting == 'deadLetterTTL') == dead_letters then
    ours[setting] = limit
    call('HSET', state, 'format', FORMAT, 'want:' .. limit, now + number('valid_for'))
  end
end
-- An outage also expires the limits of instances that are still running. So an expired limit is not
-- dropped at once: it gets one more period in which to be renewed. A negative expiry marks that period.
local grace = math.floor(number('valid_for') / 3)
for field, value in pairs(fields(call('HGETALL', state))) do
  local limit, setting = string.match(field, '^want:((%a+):%d+)$')
  local expiry = limit and tonumber(value)
  if limit and math.abs(expiry) < now then
    if expiry < 0 then call('HDEL', state, field) else call('HSET', state, field, -(now + grace)) end
  elseif limit and ours[setting] and ours[setting] ~= limit then
    differing[#differing + 1] = limit
  end
end
return record{differing = differing, empty = empty}
