-- Records how long an instance wants a topic kept. The list holds `limits` limits, as "setting:value".
-- If the instance only reads the topic, the groups that it reads in follow.
-- A limit that nobody renews is dropped only here, so it stays while no instance uses the topic.
--#include stream
--#include stated
check_format(state)
local empty = call('XLEN', stream) == 0 -- Fails if the key is no stream.
write_even_if_full(state)
local stored, valid_until = fields(call('HGETALL', state)), now + number('valid_for')
local only_reads = #list > number('limits')

-- A reader's limit may remove what its own groups have not handled, which `accepts:` records.
local function state_as_reader(limit, setting)
  local ends = publisher_states_until(stored, limit)
  call('HSET', state, 'readers:' .. limit, valid_until .. ' ' .. (ends < now and 0 or ends))
  for i = number('limits') + 1, #list do call('HSET', state, 'accepts:' .. setting .. ':' .. list[i], valid_until) end
end

local ours, differing = {}, {}
for i = 1, number('limits') do
  local limit = list[i]
  local setting, value = string.match(limit, '^(%a+):(%d+)$')
  if (setting == 'deadLetterTTL') == (stored['dead-at'] ~= nil) then
    ours[setting] = limit
    call('HSET', state, 'format', FORMAT, 'want:' .. limit, valid_until)
    if only_reads and value ~= '0' and (setting == 'streamTTL' or setting == 'maxLenApprox') then
      state_as_reader(limit, setting)
    elseif stored['readers:' .. limit] then
      call('HDEL', state, 'readers:' .. limit)
    end
  end
end

-- An outage also expires the limits of instances that are still running. So an expired limit is not
-- dropped at once: it gets one more period in which to be renewed. A negative expiry marks that period.
local grace = math.floor(number('valid_for') / 3)
stored = fields(call('HGETALL', state))
for field, value in pairs(stored) do
  local kind, rest = string.match(field, '^(%a+):(.*)$')
  local setting = kind == 'want' and string.match(rest, '^(%a+):%d+$')
  if setting and math.abs(value) < now then
    if tonumber(value) < 0 then call('HDEL', state, field) else call('HSET', state, field, -(now + grace)) end
  elseif setting and ours[setting] and ours[setting] ~= rest then
    differing[#differing + 1] = rest
  elseif kind == 'accepts' and tonumber(value) < now or kind == 'readers' and not stored['want:' .. rest] then
    call('HDEL', state, field)
  end
end
return record{differing = differing, empty = empty}
