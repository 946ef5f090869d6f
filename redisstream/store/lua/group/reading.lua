-- For scripts that move the cursor of a group whose members use `annotate`. Nothing can be trimmed
-- between their steps, so each gap is listed at its place before the cursor passes it.
--#include member
--#include audit_ahead

-- Redis 6.2 does not count a stream's entries, but IDs within one millisecond have no holes.
local function shows_hole(info, cursor)
  if info.added or not info.first or string.find(info.first, '%-0$') then return false end
  return is_before(cursor, id_before(info.first))
end

-- Lists what was trimmed ahead of the cursor, whoever has counted or reported it. The cursor is at
-- or beyond the checkpoint, so while all is intact after that, there is no need to look for the group.
local function list_trimmed()
  local gaps, loss = read_gaps(), read_loss(group)
  if not gaps then return end
  if loss.total == gaps.listed and loss.checkpoint and is_intact_after(loss.checkpoint.cursor, group) then return end
  local found = find_group(group)
  if not found then return end
  local info = stream_info()
  audit(info, found)
  local total = read_loss(group).total
  local count = total - (gaps.listed <= total and gaps.listed or 0)
  if count == 0 and shows_hole(info, found.cursor) then count = 1 end
  if count == 0 and total == gaps.listed then return end
  gaps.listed = total
  if count == 0 then return write_gaps(gaps) end
  add_gap(gaps, found.cursor, info.first and id_before(info.first) or info.last, count)
end

local function last_id()
  local newest = call('XREVRANGE', stream, '+', '-', 'COUNT', 1)[1]
  return newest and newest[1] or stream_info().last
end

-- Moves the checkpoint past a read, so that the next gap is found even where Redis's own count of
-- read entries is missing or has fallen back.
local function note_read(entries)
  local loss = read_loss(group)
  local before = loss.checkpoint
  if not (before and id_of_next_entry(before.cursor) == entries[1][1]) then
    local found = find_group(group)
    return add_loss(stream_info(), found, 0)
  end
  local cursor, last = entries[#entries][1], last_id()
  -- At the tail the stream's own count is better than ours, which leaves out what XDEL has removed.
  local read = cursor == last and added_if_cheap() or before.read and before.read + #entries or nil
  loss.checkpoint = new_checkpoint(last, cursor, read)
  write_loss(group, loss)
end
