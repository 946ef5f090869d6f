-- Takes waiting entries that are due, except those in the list. An ordered member takes them due or
-- not, by ID, and does the waiting.
--#include member
if not is_up_to_date() then return refusal() end
local except = {}
for _, id in ipairs(list) do except[padded(id)] = true end

local count, ids = math.min(number('count'), BATCH), {}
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

local taken, bytes, has_notes = {}, 0, call('EXISTS', notes) == 1
local function note_on(kind, id) return has_notes and call('HGET', notes, kind .. ':' .. id) or 0 end

-- An entry is given as {ID, fields, failures, idle time, interruptions, whether it was replayed}.
local function take(entry)
  local id = entry[1]
  if not move(id, me, entry[3], entry[4]) then return end
  local body = call('XRANGE', stream, id, id)[1]
  if not body then -- Redis 6.2 claims an entry whose body is gone.
    call('XACK', stream, group, id)
    return tally('trimmed', id)
  end
  bytes = bytes + entry_bytes(body)
  taken[#taken + 1] = {id, body[2], entry[4] - 1, entry[3], note_on('interrupted', id), note_on('replayed', id)}
end

for _, id in ipairs(ids) do
  if #taken == count or bytes >= number('bytes') then break end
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
