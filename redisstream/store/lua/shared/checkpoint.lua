-- The stored record of what a group has lost to trimming: "total reported time", and a checkpoint.
--
-- A checkpoint, "cursor read next last", says where the group stood when it was last examined:
--   read        How many entries had been added up to the cursor. Redis has this as `entries-read`,
--               but 7.0 passes it neither to its AOF nor to its replicas, and 6.2 lacks it.
--   next, last  The IDs of two entries that the group had yet to read.
-- A part that is not known is "-". The checkpoint shares the total's field on purpose: a version
-- that knows no checkpoints drops it when it changes the total, so no entry is counted twice.
--#include stream_info

local function read_loss(group)
  local words = {}
  for word in string.gmatch(call('HGET', state, 'lost:' .. group) or '0 0 0', '%S+') do
    words[#words + 1] = word ~= '-' and word
  end
  return {
    total = tonumber(words[1]),
    reported = tonumber(words[2]),
    at = tonumber(words[3]),
    checkpoint = words[4] and {cursor = words[4], read = tonumber(words[5] or ''), next = words[6], last = words[7]},
  }
end

-- Writes nothing if nothing has changed, so an idle group costs no replication.
local function write_loss(group, loss)
  local text, point = loss.total .. ' ' .. loss.reported .. ' ' .. loss.at, loss.checkpoint
  if point then
    text = table.concat({text, point.cursor, point.read or '-', point.next or '-', point.last or '-'}, ' ')
  end
  if call('HGET', state, 'lost:' .. group) == text then return end
  write_even_if_full(state)
  call('HSET', state, 'lost:' .. group, text)
end

local function new_checkpoint(last_id, cursor, read)
  local next_id = is_before(cursor, last_id) and id_of_next_entry(cursor)
  return {cursor = cursor, read = read, next = next_id, last = next_id and last_id}
end

-- Without `read`, Redis forgets the group's `entries-read` and `lag`.
local function set_cursor(group, id, read)
  write_even_if_full(state)
  if read then
    call('XGROUP', 'SETID', stream, group, id, 'ENTRIESREAD', read)
  else
    call('XGROUP', 'SETID', stream, group, id)
  end
end
