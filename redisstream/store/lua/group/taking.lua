-- For scripts that hand entries to a member: at most `count` of them, and little more than `bytes`.
-- Their list has the waiting entries that the member must not get.
--#include member
local except = {}
for _, id in ipairs(list) do except[padded(id)] = true end

local count, taken, bytes = math.min(number('count'), BATCH), {}, 0
local function has_room() return #taken < count and bytes < number('bytes') end

local has_notes = call('EXISTS', notes) == 1
local function note_on(kind, id) return has_notes and call('HGET', notes, kind .. ':' .. id) or 0 end

-- An entry is given as {ID, fields, failures, idle time, interruptions, whether it was replayed}.
local function hand_over(body, failures, idle)
  local id = body[1]
  bytes = bytes + entry_bytes(body)
  taken[#taken + 1] = {id, body[2], failures, idle, note_on('interrupted', id), note_on('replayed', id)}
end

-- `entry` is a pending entry that waits.
local function take(entry)
  local id = entry[1]
  if not move(id, me, entry[3], entry[4]) then return end
  local body = call('XRANGE', stream, id, id)[1]
  if not body then -- Redis 6.2 claims an entry whose body is gone.
    ack(id)
    return tally('trimmed', id)
  end
  hand_over(body, entry[4] - 1, entry[3])
end
