-- Finds a stream's counters without copying an entry. The scout is a group that exists only during this
-- script, and is not replicated. Redis's `lag` for it, in different places, gives the counters away.
--#include stream
local SCOUT = OWN .. 'scout'
local MOST_SEQUENCE = 2 ^ 20

-- Asking first keeps a refusal out of Redis's ACL log. False on Redis 6.2, which has no `lag` either.
local function is_allowed(...)
  local answered, allowed = pcall(redis.acl_check_cmd, ...)
  return answered and allowed
end

-- A command's reply, or false if it fails.
local function try(...)
  local succeeded, reply = pcall(call, ...)
  return succeeded and reply
end

local function id_from(millis, sequence) return string.format('%.0f-%.0f', millis, sequence) end

local function lag_at(id, ...)
  call('XGROUP', 'SETID', stream, SCOUT, id, ...)
  return find_group(SCOUT).lag
end

-- The lowest number up to `high` that is not too low, or else `high`.
local function bisect(high, is_too_low)
  local low = 0
  while low < high do
    local middle = low + math.floor((high - low) / 2)
    if is_too_low(middle) then low = middle + 1 else high = middle end
  end
  return low
end

-- A group lags by the whole length exactly while it is before the first entry.
local function find_first(length, last)
  local function is_before_first(millis, sequence) return lag_at(id_from(millis, sequence)) == length end
  if id_millis(last) >= 2 ^ 53 or not is_before_first(0, 0) then return nil end
  local millis = bisect(id_millis(last), function(each) return is_before_first(each, MOST_SEQUENCE) end)
  local first = id_from(millis, bisect(MOST_SEQUENCE, function(each) return is_before_first(millis, each) end))
  return lag_at(first) == length - 1 and first or nil
end

local function look_around()
  local length, last = call('XLEN', stream), find_group(SCOUT).cursor
  if groups_listed - 1 > MOST_GROUPS then return nil end
  -- Redis works out `lag` as the entries ever added, less those read. The second try shows that it still does.
  local added = lag_at('$', 'ENTRIESREAD', 0)
  if not added or lag_at('$', 'ENTRIESREAD', 1) ~= added - 1 then return nil end
  local first = find_first(length, last)
  return first and {length = length, groups = groups_listed - 1, added = added, first = first, last = last}
end

-- The stream's counters. Nil if they cannot be had this way: if it is empty or crowded, if XDEL
-- has left a hole, or if Redis does not let us write. Whatever fails, the scout goes again.
local function scout()
  local create, destroy = {'XGROUP', 'CREATE', stream, SCOUT, '$'}, {'XGROUP', 'DESTROY', stream, SCOUT}
  if call('XLEN', stream) == 0 or not (is_allowed(unpack(create)) and is_allowed(unpack(destroy))) then return nil end
  if not pcall(redis.set_repl, redis.REPL_NONE) then return nil end
  local finished, info
  if try(unpack(create)) then
    finished, info = pcall(look_around)
    call(unpack(destroy))
    groups_listed = groups_listed - 1
  end
  redis.set_repl(redis.REPL_ALL)
  return finished and info or nil
end
