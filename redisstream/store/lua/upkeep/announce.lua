-- Records how long an instance wants a topic kept. The list holds its opinions, as "kind:value".
-- Opinions that nobody restated are dropped here, so they outlive a topic's last instance.
--#include topic
check_format(state)
local empty = call('XLEN', stream) == 0 -- Fails if the key is no stream.
write_even_if_full(state)
local ours, differing = {}, {}
local dead_letters = call('HGET', state, 'dead-at') ~= false
for _, opinion in ipairs(list) do
  local kind = string.match(opinion, '^%a+')
  if (kind == 'deadLetterTTL') == dead_letters then
    ours[kind] = opinion
    call('HSET', state, 'format', FORMAT, 'want:' .. opinion, now + number('valid_for'))
  end
end
-- An outage expires the opinions of the living too. So an expired one first gets a last period in
-- which to be restated, whose end is stored negated.
local grace = math.floor(number('valid_for') / 3)
for field, value in pairs(fields(call('HGETALL', state))) do
  local opinion, kind = string.match(field, '^want:((%a+):%d+)$')
  local expiry = opinion and tonumber(value)
  if opinion and math.abs(expiry) < now then
    if expiry < 0 then call('HDEL', state, field) else call('HSET', state, field, -(now + grace)) end
  elseif opinion and ours[kind] and ours[kind] ~= opinion then
    differing[#differing + 1] = opinion
  end
end
return record{differing = differing, empty = empty}
