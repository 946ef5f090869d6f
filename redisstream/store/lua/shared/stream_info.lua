-- A stream's counters. XINFO STREAM copies the first and last entries along with them, which in a script
-- holds Redis for about 4 ms for each MB. So where the first may be large, a scout finds them out instead.
--#include scout
local LARGE_BYTES = 4194304
local MOST_ENTRIES_IN_NODE = 100 -- Redis's default for stream-node-max-entries.

local function info_by_xinfo()
  local info = fields(call('XINFO', 'STREAM', stream))
  return {
    length = info.length,
    groups = info.groups,
    added = info['entries-added'], -- From Redis 7.0 on.
    first = info['first-entry'] and info['first-entry'][1],
    last = info['last-generated-id'],
    copied_bytes = info['first-entry'] and entry_bytes(info['first-entry']) + entry_bytes(info['last-entry']) or 0,
  }
end

-- With one sample, Redis takes every node of the stream to be as large as the one with the first entry.
local function first_may_be_large()
  local length = call('XLEN', stream)
  local usage = length > 0 and is_allowed('MEMORY', 'USAGE', stream) and try('MEMORY', 'USAGE', stream, 'SAMPLES', 1)
  return usage and usage / math.max(length / MOST_ENTRIES_IN_NODE, 1) > LARGE_BYTES
end

-- MEMORY USAGE and the scout both go through every group, so the state says where not to try them.
local function is_noted_as_crowded() return call('HEXISTS', state, 'crowded') == 1 end

local function note_if_crowded(info)
  local crowded = info ~= nil and info.groups > MOST_GROUPS
  if crowded == is_noted_as_crowded() then return end
  write_even_if_full(state)
  if not crowded then return call('HDEL', state, 'crowded') end
  stamp_format(state)
  call('HSET', state, 'crowded', 1)
end

-- Nil if there is no stream. It can be slow, so keep it off the path of each message.
local function stream_info(known_as_crowded)
  if call('EXISTS', stream) == 0 then return nil end
  local crowded = known_as_crowded or groups_listed > MOST_GROUPS or is_noted_as_crowded()
  local info = not crowded and first_may_be_large() and scout()
  if info then
    info.copied_bytes = LARGE_BYTES -- Scouting can take as long as copying that much.
  else
    info = info_by_xinfo()
  end
  known_first = info.first
  return info
end
