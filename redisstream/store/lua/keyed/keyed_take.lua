-- Gets entries for a key_shared member: waiting ones whose turn has come, except those in the list, and
-- with `read_after`, new ones. A new entry whose key is taken is left waiting in its line.
--#include taking
--#include lining
--#include audit_ahead
--#include reading
if not is_up_to_date() then return refusal() end
local steps = 200 -- Entries that this run may still look at.
local PAGE = 10 -- Redis cannot limit a read in bytes.
local REPLAY_WAIT = 100
result.cursor, result.stopped_by, result.followed = false, 'limit', {}

-- A replayed dead letter is older than the rest of its line, one of which may be with a member.
local function is_line_busy(line, own_id)
  for _, found in ipairs(call('ZRANGEBYLEX', lines, '[k' .. line, '(k' .. line .. '~', 'LIMIT', 0, BATCH)) do
    local entry = id_in(found) ~= own_id and find_pending(id_in(found))
    if entry and entry[2] ~= WAITING then return true end
    if entry and note_on('replayed', entry[1]) == 0 then return false end
  end
  return false
end

-- Anyone may have put the entry into `retries`, so this is where the order is enforced.
local function take_in_turn(entry)
  local id, padded_id = entry[1], padded(entry[1])
  local line = find_line(id) or join_line_late(id)
  if note_on('finished', id) ~= 0 then return ack(id) end
  if advance_line(line, padded_id) ~= padded_id then return end
  if note_on('replayed', id) ~= 0 and is_line_busy(line, padded_id) then
    return call('ZADD', retries, now + REPLAY_WAIT, padded_id)
  end
  take(entry)
  if line_length(line) > 1 then table.insert(result.followed, id) end
end

local function take_due(latest)
  local passed = 0
  while has_room() and steps > 0 do
    local id = call('ZRANGEBYSCORE', retries, 0, latest, 'LIMIT', passed, 1)[1]
    if not id then return end
    steps = steps - 1
    local entry = find_pending(id)
    if except[id] or (flag('probe') and entry and entry[4] > 1) then
      passed = passed + 1
    else
      call('ZREM', retries, id)
      if entry and entry[2] == WAITING then take_in_turn(entry) end
    end
  end
end

-- How many more entries may be left behind their keys.
local function room_behind()
  local most = number('most_behind')
  if call('ZCARD', lines) / 2 + steps <= most then return steps end
  for _, consumer in ipairs(call('XPENDING', stream, group)[4] or {}) do
    if consumer[1] == WAITING then return most - (consumer[2] - call('ZCARD', retries)) end
  end
  return most
end

local read = {} -- The new entries that this run has read.

-- Returns what stopped it: 'room', 'limit' (of one run), 'full' or 'end' (of the stream).
local function read_new()
  local may_wait = room_behind()
  local own = {} -- By line, the entries read here that nothing has yet been found behind.
  local stopped_by
  while not stopped_by do
    local wanted = math.min(count - #taken, PAGE, may_wait, steps)
    if not has_room() then
      stopped_by = 'room'
    elseif steps == 0 or bytes_lined >= MOST_BYTES_LINED then
      stopped_by = 'limit'
    elseif may_wait <= 0 then
      stopped_by = 'full'
    else
      local found = call('XREADGROUP', 'GROUP', group, me, 'COUNT', wanted, 'STREAMS', stream, '>')
      local bodies = found and found[1][2] or {}
      for _, body in ipairs(bodies) do
        local id, padded_id = body[1], padded(body[1])
        local line = join_line(id, body)
        if advance_line(line, padded_id) == padded_id then
          hand_over(body, 0, 0)
          own[line] = id
        else
          move(id, WAITING, 0, 1)
          may_wait = may_wait - 1
          result.followed[#result.followed + 1], own[line] = own[line], nil
        end
        read[#read + 1], result.cursor, steps = body, id, steps - 1
      end
      if #bodies < wanted then stopped_by = 'end' end
    end
  end
  return stopped_by
end

local caught_up = catch_up()
if caught_up then
  -- Retries take turns with new entries. What was freed or handed back goes before both.
  take_due((flag('probe') or flag('new_first')) and 0 or now)
  if args.read_after and has_room() then
    if flag('annotate') then list_trimmed() else audit_ahead_of(group, args.read_after) end
    result.stopped_by = read_new()
    if flag('annotate') and read[1] then note_read(read) end
  end
  if flag('new_first') then take_due(now) end
end
if result.stopped_by == 'end' and not result.cursor then
  local last = call('XREVRANGE', stream, '+', '(' .. args.read_after, 'COUNT', 1)[1]
  result.cursor = last and last[1] or false
end

result.entries = taken
note_due(except, #list)
if not caught_up then result.due, result.released = 0, true end
if caught_up and flag('probe') and #taken == 0 then result.released = false end -- None that it can use.
if flag('wake') and result.released then wake_one() end
return reply()
