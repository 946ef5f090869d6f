-- Takes waiting entries that are due, except those in the list. An ordered member takes them due or
-- not, by ID, and does the waiting.
--#include taking
if not is_up_to_date() then return refusal() end

local ids = {}
if flag('ordered') then
  for i, entry in ipairs(pending(WAITING, count + #list)) do ids[i] = padded(entry[1]) end
  if #ids == 0 then call('UNLINK', retries) end
elseif flag('probe') then
  for _, id in ipairs(call('ZRANGEBYSCORE', retries, 0, 0, 'LIMIT', 0, BATCH)) do
    local entry = not except[id] and find_pending(id)
    if entry and entry[4] == 1 then
      ids[1] = id
      break
    end
  end
else
  ids = call('ZRANGEBYSCORE', retries, 0, now, 'LIMIT', 0, count + #list)
end

for _, id in ipairs(ids) do
  if not has_room() then break end
  if not except[id] then
    local entry = find_pending(id)
    if entry and entry[2] == WAITING then take(entry) end
    call('ZREM', retries, id)
  end
end
result.entries = taken
note_due(except, #list)
-- The index may list an entry that has been acked since, and an ordered member would ask for ever.
if flag('ordered') and #ids <= #list and #taken == 0 then result.due = false end
if flag('probe') and not ids[1] then result.released = false end -- None that it can use.
if flag('wake') and result.released and #taken > 0 then wake_one() end
return reply()
