-- Puts pending entries into their lines.
--#include member
local MOST_BYTES_LINED = 8388608
local bytes_lined = 0 -- Of the bodies that this run has looked into.

-- The partitionKey of a stream entry, in any letter case. Nil if it has none.
local function partition_key(body)
  local text = fields(body[2]).metadata
  if not text then return nil end
  local readable, metadata = pcall(cjson.decode, text)
  if not readable or type(metadata) ~= 'table' then return nil end
  local key = metadata.partitionKey
  for name, value in pairs(key == nil and metadata or {}) do
    if string.lower(name) == 'partitionkey' then key = value end
  end
  return type(key) == 'string' and key ~= '' and key or nil
end

-- Adds an entry to the index, and returns its line. With no key, or no body, it is alone in its line.
local function join_line(id, body)
  local key, padded_id = body and partition_key(body), padded(id)
  local line = redis.sha1hex(key and 'key ' .. key or padded_id)
  call('ZADD', lines, 0, 'i' .. padded_id .. line, 0, 'k' .. line .. padded_id)
  if body then bytes_lined = bytes_lined + entry_bytes(body) end
  return line
end

-- The same for an entry that became pending without the index hearing of it.
local function join_line_late(id) return join_line(id, call('XRANGE', stream, id, id)[1]) end

-- Indexes what is pending beyond the index's newest entry: all of it, if the index is new or was lost.
-- Returns whether that is complete. Until it is, nothing may be handed out or indexed.
local function catch_up()
  local newest = call('ZREVRANGEBYLEX', lines, '(j', '-', 'LIMIT', 0, 1)[1]
  local entries = pending(nil, BATCH, newest and '(' .. string.sub(newest, 2, ID_LENGTH + 1))
  for _, entry in ipairs(entries) do
    if bytes_lined >= MOST_BYTES_LINED then return false end
    advance_line(join_line_late(entry[1]))
  end
  return #entries < BATCH
end
