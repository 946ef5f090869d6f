-- What a topic's state says about each of its groups.
--#include clock
--#include checkpoint

-- A group's policy, when its last lease ends, and its inactiveThreshold. Nil if it is not ours.
local function read_group_state(group)
  local text = call('HGET', state, 'group:' .. group) or ''
  local policy, ends, threshold = string.match(text, '^(%a+) (%d+) (%d+)$')
  if not policy then return nil end
  return {policy = policy, durable = policy ~= 'live', ends = tonumber(ends), threshold = tonumber(threshold)}
end

local function write_group_state(group, policy, ends, threshold)
  stamp_format(state)
  call('HSET', state, 'group:' .. group, policy .. ' ' .. ends .. ' ' .. threshold)
end

local function forget_group_state(group)
  call('HDEL', state, 'group:' .. group, 'lost:' .. group, 'skipped:' .. group, 'gaps:' .. group)
end

-- Remembers a live group's last skip for `inspect`. A reset to `undo_id` brings the entries back.
local function record_skip(group, count, undo_id)
  if count > 0 then call('HSET', state, 'skipped:' .. group, count .. ' ' .. undo_id .. ' ' .. now) end
end

-- Nil if the group has skipped nothing.
local function last_skip(group)
  local text = call('HGET', state, 'skipped:' .. group) or ''
  local count, undo_id, at = string.match(text, '^(%d+) (%d+%-%d+) (%d+)')
  return count and {count = tonumber(count), undo_id = undo_id, at = tonumber(at)}
end

-- Creates a group, or moves it, so that Redis's `lag` stays right for autoscalers. What it moves
-- past is no loss. Returns the new cursor, and how many entries follow it.
local function place_group(group, exists, id)
  if not exists then call('XGROUP', 'CREATE', stream, group, id, 'MKSTREAM') end
  local info = stream_info()
  if is_before(info.last, id) then id = info.last end
  local after, exact = count_after(info, id)
  local read = info.added and exact and info.added - after or nil
  set_cursor(group, id, read)
  local loss = read_loss(group)
  loss.checkpoint = new_checkpoint(info.last, id, read)
  write_loss(group, loss)
  return id, after
end
