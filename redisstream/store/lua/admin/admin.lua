-- For an operator's scripts on one group. Without the flag `apply` they only say what they would do.
--#include member
--#include lookup
local known = read_group_state(group)
local change = {user = false, idle = false, backlog = false, reset = false}

local function living_members()
  local names = {}
  for name, lease in pairs(read_members()) do
    if not has_lapsed(lease) then names[#names + 1] = name end
  end
  table.sort(names)
  return names
end

-- A member, or a foreign consumer that has read within `quiet`. False if the group, which must exist, is at rest.
local function current_user()
  local member = living_members()[1]
  if member then return member end
  for _, consumer in ipairs(consumers(group)) do
    if not is_own(consumer.name) and consumer.idle < number('quiet') then return consumer.name end
  end
  return false
end

local function finish(outcome)
  change.outcome = outcome
  return record(change)
end

-- A count that may have stopped early to spare Redis.
local function bounded_count(value, exact) return record{value = value, exact = exact} end

-- `found` is the group as find_group() gives it. Without `lag`, that is worked out.
local function note_backlog(found, lag)
  lag = lag or bounded_count(unread(stream_info(), found))
  change.backlog = record{cursor = found.cursor, pending = found.pending, lag = lag}
end

local function make_durable(policy)
  write_group_state(group, policy, known and known.ends or now, known and known.threshold or 0)
end

local function destroy()
  call('XGROUP', 'DESTROY', stream, group)
  forget_group_state(group)
  call('UNLINK', members, retries, wake, notes, lines)
end
