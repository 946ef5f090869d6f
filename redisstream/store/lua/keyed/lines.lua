-- The index that gives key_shared its order. A line is the pending entries of one partitionKey,
-- oldest first. Only a line's front may be handed to a member. The entries behind it are pending
-- under WAITING, and are left out of `retries` until their turn comes.
--
-- The pending list is the truth, and the index can be rebuilt from it. It is one sorted set, so that
-- Redis evicts all of it or none. Every score is 0, and each entry has two records:
--   i<padded ID><line>   finds an entry's line
--   k<line><padded ID>   keeps a line in order
-- <line> is a SHA-1 in hex. This file is a part of member.lua, and uses what that defines before it.
local lines = KEYS[7]
local LINE_LENGTH, ID_LENGTH = 40, 41
local forgotten = 0 -- Entries that this run has found in the index, and no longer pending.

local function first_record(prefix)
  return call('ZRANGEBYLEX', lines, '[' .. prefix, '(' .. prefix .. '~', 'LIMIT', 0, 1)[1]
end

local function line_in(k_record) return string.sub(k_record, 2, LINE_LENGTH + 1) end
local function id_in(k_record) return string.sub(k_record, -ID_LENGTH) end

local function line_length(line) return call('ZLEXCOUNT', lines, '[k' .. line, '(k' .. line .. '~') end

-- Nil if the entry is not in the index.
local function find_line(id)
  local found = first_record('i' .. padded(id))
  return found and string.sub(found, -LINE_LENGTH)
end

local function remove_from_line(line, padded_id)
  call('ZREM', lines, 'i' .. padded_id .. line, 'k' .. line .. padded_id)
end

-- Makes a line's front available to every member, unless one has it or it waits for a retry. On the
-- way it forgets entries that were acked by someone who does not know the index.
-- Returns the front's padded ID, and whether this has freed it. If the front is `expected`, the
-- caller deals with it. A run forgets only so many, and then the line stays blocked for mend_lines.
local function advance_line(line, expected)
  while true do
    local front = first_record('k' .. line)
    front = front and id_in(front)
    if not front or front == expected then return front, false end
    local entry = find_pending(front)
    if entry then return front, entry[2] == WAITING and call('ZADD', retries, 'NX', 0, front) == 1 end
    if forgotten == BATCH then return front, false end
    forgotten = forgotten + 1
    remove_from_line(line, front)
  end
end

-- For an entry that has just been acked: the next of its key may go.
local function leave_line(id)
  local line = find_line(id)
  if not line then return end
  remove_from_line(line, padded(id))
  advance_line(line)
end
