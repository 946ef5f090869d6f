-- Takes waiting entries that are due. An ordered member takes them all, by ID, and does the waiting.
--#include member
local count, ids = math.min(number('count'), BATCH), {}
if flag('ordered') then
  for i, entry in ipairs(pending(WAITING, count)) do ids[i] = padded(entry[1]) end
  if #ids == 0 then call('UNLINK', retries) end
else
  ids = call('ZRANGEBYSCORE', retries, 0, now, 'LIMIT', 0, count)
end

local taken, bytes = {}, 0
for _, id in ipairs(ids) do
  if bytes >= number('bytes') then break end
  local entry = pending_under(WAITING, id)
  local body = entry and call('XRANGE', stream, id, id)[1]
  if body then
    move(id, me, entry[3], entry[4])
    bytes = bytes + entry_bytes(body)
    taken[#taken + 1] = {body[1], body[2], entry[4] - 1, entry[3]}
  elseif entry then
    call('XACK', stream, group, id)
    tally('trimmed', entry[1])
  end
  call('ZREM', retries, id)
end
result.entries = taken
note_due()
return record(result)
