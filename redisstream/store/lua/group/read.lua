-- Reads new entries for a member that uses `annotate`, and with the flag `wakeable` takes a wake.
--#include reading
if call('EXISTS', stream) == 0 or not is_up_to_date() then return refusal() end

local function read_from(key, count)
  local found = call('XREADGROUP', 'GROUP', group, me, 'COUNT', count, 'STREAMS', key, '>')
  return found and found[1][2] or {}
end

result.woken = flag('wakeable') and read_from(wake, number('count'))[1] ~= nil
list_trimmed()
result.entries = read_from(stream, math.min(number('count'), BATCH))
if result.entries[1] then note_read(result.entries) end
result.tail = not result.entries[1] and last_id()

-- As for any read of an ordered member: did a stray one take entries that must come before these?
local first = flag('check') and pending(not flag('check_everyone') and me or nil, 1, '(' .. args.after)[1]
result.first_pending = first and first[1] or false
return reply()
