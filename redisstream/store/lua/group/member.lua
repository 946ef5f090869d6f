-- For scripts that act on one group, usually for one of its members.
--#include topic
--#include leases
local retries, wake, notes = KEYS[4], KEYS[5], KEYS[6]
local group, me = args.group, args.member
local BATCH = 500 -- Entries that one run may move.
local result = {now = now}

check_format(state)
write_even_if_full(members)

-- The greatest ID below `id`.
local function id_before(id)
  local millis, sequence = id_parts(id)
  if tonumber(sequence) > 0 then return millis .. '-' .. string.format('%.0f', sequence - 1) end
  return string.format('%.0f', millis - 1) .. '-18446744073709551615'
end

--#include gaps

-- Counts the entry `id` under `kind` in the result, or `count` entries from there on. Keeps one ID.
local function tally(kind, id, count)
  result[kind] = (result[kind] or 0) + (count or 1)
  result[kind .. '_id'] = result[kind .. '_id'] or id
  if id then widen_span(kind, id, count ~= nil and (count > 1 or kind == 'skipped')) end
end

-- What a member's script returns. Each has all of the tallies, and the latest gaps. `unread_loss` counts
-- entries that were trimmed ahead of the cursor, whose gap is listed at its place by reading.lua.
local function reply(unread_loss, near_id)
  report_gaps()
  if unread_loss then tally('trimmed', near_id, unread_loss) end
  for _, kind in ipairs({'trimmed', 'stale', 'claimed', 'skipped'}) do tally(kind, false, 0) end
  result.outdated = false
  return record(result)
end

-- What it returns instead if it has done nothing, because the member must sync first.
local function refusal() return record{outdated = true} end

-- When the group was last created, if that is news to the member.
local function news_of_restoration()
  local restored = call('HGET', members, 'restored')
  return restored ~= args.restoration and restored
end

-- Whether the member's view of the group still holds. A request can reach Redis long after the
-- member gave it up, and then it carries the number of an earlier sync.
local function is_up_to_date()
  local lease = read_lease(me)
  return is_unbroken(lease) and number('sync') >= lease.sync and not news_of_restoration()
end

-- Each entry is {ID, consumer, idle time, delivery count}. With no consumer, they are anyone's.
local function pending(consumer, count, from, min_idle)
  local command = {'XPENDING', stream, group, 'IDLE', min_idle or 0, from or '-', '+', count, consumer}
  return call(unpack(command))
end

local function find_pending(id) return call('XPENDING', stream, group, id, id, 1)[1] end

--#include lines

local function ack(id)
  call('XACK', stream, group, id)
  if flag('keyed') then leave_line(id) end
end

-- Gives an entry to a consumer; with 'FORCE', even one that is not pending. If its body is gone, acks
-- and counts it, and returns false.
local function move(id, to, idle, deliveries, ...)
  local moved = call('XCLAIM', stream, group, to, 0, id, 'IDLE', idle, 'RETRYCOUNT', deliveries, 'JUSTID', ...)
  if #moved == 0 then
    ack(id)
    tally('trimmed', id)
  end
  return #moved > 0
end

-- Offers a pending entry to every member, with its attempts and its idle time unchanged.
local function release(entry)
  if move(entry[1], WAITING, entry[3], entry[4]) then call('ZADD', retries, 0, padded(entry[1])) end
end

-- For an entry whose holder has died: it may be what killed it.
local function note_interruption(id) call('HINCRBY', notes, 'interrupted:' .. id, 1) end

-- Forgets the notes on some entries that are no longer pending.
local function prune_notes()
  if call('EXISTS', notes) == 0 then return end
  local page = call('HSCAN', notes, call('HGET', members, 'prune') or 0, 'COUNT', BATCH)
  call('HSET', members, 'prune', page[1])
  for field in pairs(fields(page[2])) do
    if not find_pending(string.match(field, '[^:]*$')) then call('HDEL', notes, field) end
  end
end

-- Says how soon a waiting entry is due, and whether it was released rather than failed. It passes
-- over the padded IDs that are keys of `except`, of which there are `excepted`.
local function note_due(except, excepted)
  result.due, result.released = false, false
  local first = call('ZRANGE', retries, 0, excepted or 0, 'WITHSCORES')
  for i = 1, #first, 2 do
    if not (except and except[first[i]]) then
      result.due, result.released = math.max(first[i + 1] - now, 0), tonumber(first[i + 1]) == 0
      return
    end
  end
end

-- Ends the blocked read of one member, which then looks at the group afresh.
local function wake_one() call('XADD', wake, 'NOMKSTREAM', 'MAXLEN', 1, '*', 'wake', 1) end

-- Acks all that a consumer holds, and deletes it.
local function discard(consumer, kind)
  local oldest = pending(consumer, 1)[1]
  local count = call('XGROUP', 'DELCONSUMER', stream, group, consumer)
  if oldest then tally(kind, oldest[1], count) end
end

-- For when nothing is pending in the group any more.
local function forget_waiting() call('UNLINK', retries, notes, lines) end
