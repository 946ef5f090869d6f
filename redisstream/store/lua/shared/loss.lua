-- Counts entries that were trimmed before a durable group read them.
--#include topic

-- The total, how much of it has been reported, and when it last grew.
local function read_loss(group)
  local total, told, at = string.match(call('HGET', state, 'lost:' .. group) or '0 0 0', '(%d+) (%d+) (%d+)')
  return tonumber(total), tonumber(told), tonumber(at)
end

-- A read past a trimmed gap hides it, so this must run before one.
local function audit(info, group)
  local read = group['entries-read']
  if not info.added then return end
  local should
  if not is_before(group.cursor, info.last) then
    should = info.added
  elseif read and (not info.first or is_before(group.cursor, info.first)) then
    should = info.added - info.length
  end
  if not should or should == read then return end
  write_even_if_full(state)
  call('XGROUP', 'SETID', stream, group.name, group.cursor, 'ENTRIESREAD', should)
  if is_before(group.cursor, info.last) and should > read then
    local total, told = read_loss(group.name)
    call('HSET', state, 'lost:' .. group.name, (total + should - read) .. ' ' .. told .. ' ' .. now)
  end
end

-- The loss that nobody has reported yet. The caller must report it.
local function collect_loss(group)
  local total, told, at = read_loss(group)
  if total == told then return 0 end
  write_even_if_full(state)
  call('HSET', state, 'lost:' .. group, total .. ' ' .. total .. ' ' .. at)
  return total - told
end
