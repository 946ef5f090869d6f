-- Counts the entries that were trimmed before a group read them, as far as that can be proved.
-- Our own cuts count what they remove (cut.lua). An audit finds what publishers and others trimmed.
--#include topic

-- Whether an entry with this ID would have been trimmed by now.
local function is_trimmed(info, id) return not info.first or is_before(id, info.first) end

-- What `entries-read` should be, in the two cases where the stream's own counters tell.
local function read_by_stream(info, cursor)
  if not info.added then return nil end
  if not is_before(cursor, info.last) then return info.added end
  if is_trimmed(info, cursor) then return info.added - info.length end
end

-- The group's `entries-read`, or nil if it cannot be trusted. After a restart or a failover it may
-- have fallen back to an old value, which shows as a cursor that has moved and a count that has not.
local function read_by_group(group, checkpoint)
  if not (checkpoint and checkpoint.read) then return nil end
  local read = group['entries-read']
  if group.cursor == checkpoint.cursor then return math.max(read or 0, checkpoint.read) end
  return read and read > checkpoint.read and read or nil
end

-- Exact if there is a count to trust. Otherwise a lower bound: those of the checkpoint's two
-- entries that are still ahead of the cursor, and gone.
local function count_lost(info, group, checkpoint)
  local cursor = group.cursor
  if not (checkpoint and is_before(cursor, info.last) and is_trimmed(info, cursor)) then return 0 end
  local read = info.added and read_by_group(group, checkpoint)
  if read then return math.max(read_by_stream(info, cursor) - read, 0) end
  local function is_lost(id) return id and is_before(cursor, id) and is_trimmed(info, id) end
  local next_is_lost = checkpoint.next ~= checkpoint.last and is_lost(checkpoint.next)
  return (next_is_lost and 1 or 0) + (is_lost(checkpoint.last) and 1 or 0)
end

-- The best value for `entries-read`, or nil. Counting entries is slow, so that is tried only once
-- after the count is lost.
local function true_read(info, group, checkpoint)
  local read = read_by_stream(info, group.cursor) or read_by_group(group, checkpoint)
  if read or not info.added or (checkpoint and not checkpoint.read) then return read end
  local after, exact = count_after(info, group.cursor)
  return exact and info.added - after or nil
end

-- The stored record. A checkpoint says nothing about a group that someone has moved back.
local function loss_of(group)
  local loss = read_loss(group.name)
  if loss.checkpoint and is_before(group.cursor, loss.checkpoint.cursor) then loss.checkpoint = nil end
  return loss
end

-- Adds `count` to the group's loss, and takes a checkpoint: all that is trimmed by now is settled.
local function add_loss(info, group, count)
  local loss = loss_of(group)
  local before = loss.checkpoint
  local read = true_read(info, group, before)
  if read and read ~= group['entries-read'] then
    set_cursor(group.name, group.cursor, read)
    group['entries-read'] = read
  end
  loss.checkpoint = new_checkpoint(info.last, group.cursor, read)
  -- An entry proves a loss only once it is trimmed, so the older one is kept while it is unread.
  local last = before and before.last
  if last and is_before(group.cursor, last) and not is_trimmed(info, last) then loss.checkpoint.last = last end
  if count > 0 then loss.total, loss.at = loss.total + count, now end
  write_loss(group.name, loss)
end

-- A read past a trimmed gap hides it, so this must run before one. `group` is one of groups().
local function audit(info, group)
  add_loss(info, group, count_lost(info, group, loss_of(group).checkpoint))
end

-- The loss that nobody has reported yet. The caller must report it.
local function collect_loss(group)
  local loss = read_loss(group)
  local unreported = loss.total - loss.reported
  if unreported == 0 then return 0 end
  loss.reported = loss.total
  write_loss(group, loss)
  return unreported
end
