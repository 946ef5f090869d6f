-- Moves due messages into the stream, in due order. Each leaves the schedule in the same step.
--#include clock
--#include hashes
local stream, state, schedule, bodies = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
check_format(state)
write_even_if_full(state) -- Only delivery can free what the messages take.
local result, bytes = {produced = 0, evicted = 0}, 0
for _, name in ipairs(call('ZRANGEBYSCORE', schedule, 0, now, 'LIMIT', 0, 100)) do
  if bytes >= 8388608 then break end
  local entry = {}
  for _, field in ipairs({'data', 'metadata', 'origin'}) do
    local value = call('HGET', bodies, name .. ':' .. field)
    if value and (value ~= '' or field == 'data') then
      entry[#entry + 1] = field
      entry[#entry + 1] = value
      bytes = bytes + #value
    end
  end
  local outcome = #entry > 0 and 'produced' or 'evicted'
  if #entry > 0 then call('XADD', stream, '*', unpack(entry)) end
  result[outcome] = result[outcome] + 1
  call('ZREM', schedule, name)
  call('HDEL', bodies, name .. ':data', name .. ':metadata', name .. ':origin')
end
result.next_due = call('ZRANGE', schedule, 0, 0, 'WITHSCORES')[2] or false
if not result.next_due then call('UNLINK', bodies) end
return record(result)
