-- For scripts that act for one member of a group.
--#include topic
local members, retries, wake = KEYS[3], KEYS[4], KEYS[5]
local group, me = args.group, args.member
local BATCH = 500 -- Entries that one run may move.
local result = {now = now}

check_format(state)
write_even_if_full(members)

-- Counts entries under `kind` in the result, and keeps the ID of one.
local function tally(kind, id, count)
  result[kind] = (result[kind] or 0) + (count or 1)
  result[kind .. '_id'] = result[kind .. '_id'] or id
end

-- The leases, lapsed ones too, by member name.
local function read_members()
  local all = {}
  for name, text in pairs(fields(call('HGETALL', members))) do
    local expiry, token, fit, profile = string.match(text, '^(%d+)|(%x+)|(%d)|(.*)$')
    if is_own(name) and expiry then
      all[name] = {expiry = tonumber(expiry), token = token, fit = fit == '1', profile = profile}
    end
  end
  return all
end

-- Each entry is {ID, consumer, idle time, delivery count}.
local function pending(consumer, count, from, min_idle)
  return call('XPENDING', stream, group, 'IDLE', min_idle or 0, from or '-', '+', count, consumer)
end

local function pending_under(consumer, id)
  return call('XPENDING', stream, group, id, id, 1, consumer)[1]
end

-- Gives an entry to a consumer; with 'FORCE', even one that is not pending. If its body is gone, acks
-- and counts it, and returns false.
local function move(id, to, idle, deliveries, ...)
  local moved = call('XCLAIM', stream, group, to, 0, id, 'IDLE', idle, 'RETRYCOUNT', deliveries, 'JUSTID', ...)
  if #moved == 0 then
    call('XACK', stream, group, id)
    tally('trimmed', id)
  end
  return #moved > 0
end

-- Offers a pending entry to every member, with its attempts and its idle time unchanged.
local function release(entry)
  if move(entry[1], WAITING, entry[3], entry[4]) then call('ZADD', retries, 0, padded(entry[1])) end
end

-- Says how soon a waiting entry is due, and whether it was released rather than failed.
local function note_due()
  local first = call('ZRANGE', retries, 0, 0, 'WITHSCORES')
  if not first[1] then return end
  result.due = math.max(tonumber(first[2]) - now, 0)
  result.released = tonumber(first[2]) == 0
end

-- Ends the blocked read of one member, which then looks at the group afresh.
local function wake_one() call('XADD', wake, 'NOMKSTREAM', 'MAXLEN', 1, '*', 'wake', 1) end

-- Acks all that a consumer holds, and deletes it.
local function discard(consumer, kind)
  local oldest = pending(consumer, 1)[1]
  local count = call('XGROUP', 'DELCONSUMER', stream, group, consumer)
  if oldest then tally(kind, oldest[1], count) end
end
