-- Reads a stream and its groups, for scripts whose first keys are a topic's stream and its state.
local stream, state = KEYS[1], KEYS[2]
local OWN, WAITING = 'dapr-rs:', 'dapr-rs:waiting'
local function is_own(consumer) return string.sub(consumer, 1, #OWN) == OWN end

local function id_parts(id) return string.match(id, '^(%d+)%-(%d+)$') end
local function id_millis(id) return tonumber((id_parts(id))) end

-- In this form IDs sort as text, and Redis still reads them.
local function padded(id)
  local millis, sequence = id_parts(id)
  return string.rep('0', 20 - #millis) .. millis .. '-' .. string.rep('0', 20 - #sequence) .. sequence
end
local function is_before(left, right) return padded(left) < padded(right) end

local function entry_bytes(entry)
  local bytes = 0
  for _, part in ipairs(entry[2]) do bytes = bytes + #part end
  return bytes
end

-- The first entry's ID, from when this script learns it until it trims. Looking it up would copy the entry.
local known_first

local function xtrim(...)
  local removed = call('XTRIM', stream, ...)
  if removed > 0 then known_first = nil end
  return removed
end

-- The ID of the first entry after `id`, or nil. With `limit`, it must be before that ID.
local function id_of_next_entry(id, limit)
  if known_first and is_before(id, known_first) then
    return (not limit or is_before(known_first, limit)) and known_first or nil
  end
  local entry = call('XRANGE', stream, '(' .. id, limit and '(' .. limit or '+', 'COUNT', 1)[1]
  return entry and entry[1]
end

-- To find the entry before an ID, do not start XREVRANGE there: if there is none, it goes through the whole stream.
local function has_entry(id) return call('XRANGE', stream, id, id)[1] ~= nil end

-- A topic with more groups than the first is crowded, and upkeep takes them in pages. With more than the second
-- it is very crowded, and even one listing is too long for a script.
local MOST_GROUPS, MOST_GROUPS_LISTED = 50, 5000
local groups_listed = 0 -- By this script's latest listing.

-- The rows of XINFO GROUPS. A row's second item is its group's name.
local function group_rows()
  local rows = call('EXISTS', stream) == 1 and call('XINFO', 'GROUPS', stream) or {}
  groups_listed = #rows
  return rows
end

-- A group has the fields of its row, and `cursor`, the last ID that it has read.
local function group_from(row)
  local group = fields(row)
  group.cursor = group['last-delivered-id']
  return group
end

-- The group at place `i` of the list, from an XINFO GROUPS that the caller has run (store/group_listing.h), or nil.
-- An empty word is a value that Redis did not give. Its cursor may have moved on since.
local function listed_group(i)
  return list[i + 1] and list[i + 1] ~= '' and {
    name = list[i], cursor = list[i + 1], consumers = tonumber(list[i + 2]), pending = tonumber(list[i + 3]),
    lag = tonumber(list[i + 4]), ['entries-read'] = tonumber(list[i + 5]),
  } or nil
end

local function groups()
  local all = {}
  for i, row in ipairs(group_rows()) do all[i] = group_from(row) end
  return all
end

local function find_group(name)
  for _, row in ipairs(group_rows()) do
    if row[2] == name then return group_from(row) end
  end
end

local function consumers(group)
  local all = {}
  for i, flat in ipairs(call('XINFO', 'CONSUMERS', stream, group)) do all[i] = fields(flat) end
  return all
end

local MOST_COUNTED, MOST_BYTES_COUNTED = 5000, 8388608
local pages_counted = 0 -- By this script so far, for one that counts for many groups and must stop in time.

-- How many entries follow `id`, and whether that is exact: counting stops early to spare Redis.
local function count_after(info, id)
  if not info or not info.first or not is_before(id, info.last) then return 0, true end
  if is_before(id, info.first) then return info.length, true end
  local count, bytes = 0, 0
  while count < MOST_COUNTED and bytes < MOST_BYTES_COUNTED do
    local page = call('XRANGE', stream, '(' .. id, '+', 'COUNT', 10)
    pages_counted = pages_counted + 1
    for _, entry in ipairs(page) do
      count, bytes, id = count + 1, bytes + entry_bytes(entry), entry[1]
    end
    if #page < 10 then return count, true end
  end
  return count, false
end

-- Whether a group with this cursor has read some of the stream's entries, but not up to its last ID.
local function is_inside(info, cursor)
  return info.first and not is_before(cursor, info.first) and is_before(cursor, info.last)
end

-- How many entries a group has yet to read. Redis's `lag` is wrong once a trim passes the cursor.
local function unread(info, group)
  if group.lag and is_inside(info, group.cursor) then return math.min(group.lag, info.length), true end
  return count_after(info, group.cursor)
end
