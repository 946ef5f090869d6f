-- A stream's counters. XINFO STREAM copies the first and last entries along with them, which in a script
-- holds Redis for about 4 ms for each MB. So where the first may be large, a scout finds them out instead.
--
-- The field `costly` of the state passes on what an earlier script has learnt: the ID of a large first entry,
-- `crowded` or `very crowded`. MEMORY USAGE and the scout go through every group, so neither is tried in a crowd.
--#include hashes
--#include scout
local LARGE_BYTES = 262144 -- Copying this takes about as long as scouting.
local SUSPECT_BYTES = 8388608 -- For an estimate, which is often too high. Less is copied within 35 ms.
local MOST_ENTRIES_IN_NODE = 100 -- Redis's default for stream-node-max-entries.

local function info_by_xinfo()
  local info = fields(call('XINFO', 'STREAM', stream))
  local first = info['first-entry']
  return {
    length = info.length,
    groups = info.groups,
    added = info['entries-added'], -- From Redis 7.0 on.
    first = first and first[1],
    last = info['last-generated-id'],
    first_is_large = first and entry_bytes(first) > LARGE_BYTES,
    copied_bytes = first and entry_bytes(first) + entry_bytes(info['last-entry']) or 0,
  }
end

-- With one sample, Redis 7 takes every node of the stream to be as large as the one with the first entry.
-- Redis 8.8 gives the true total, in which a long stream hides that entry until XINFO has copied it once.
local function first_may_be_large()
  local length = call('XLEN', stream)
  local usage = length > 0 and is_allowed('MEMORY', 'USAGE', stream) and try('MEMORY', 'USAGE', stream, 'SAMPLES', 1)
  return usage and usage / math.max(length / MOST_ENTRIES_IN_NODE, 1) > SUSPECT_BYTES
end

local function noted_cost() return call('HGET', state, 'costly') end

local function cost_to_note(info)
  if info.groups > MOST_GROUPS_LISTED then return 'very crowded' end
  return info.groups > MOST_GROUPS and 'crowded' or info.first_is_large and info.first
end

local function note_cost(info)
  local cost = info and cost_to_note(info) or false
  if cost == noted_cost() then return end
  write_even_if_full(state)
  if not cost then return call('HDEL', state, 'costly') end
  stamp_format(state)
  call('HSET', state, 'costly', cost)
end

-- `noted` is the ID of a large first entry, or false. Nil if there is no reason or no way to scout.
local function info_by_scout(noted)
  local suspect = first_may_be_large()
  local info = (suspect or noted) and scout()
  if not info then return nil end
  info.first_is_large = suspect or info.first == noted
  info.copied_bytes = SUSPECT_BYTES / 2 -- At worst, scouting takes as long as copying that much.
  return info
end

local latest_info -- What stream_info() last gave in this script.

-- Nil if there is no stream. It can be slow, so keep it off the path of each message.
local function stream_info(known_as_crowded)
  if call('EXISTS', stream) == 0 then return nil end
  local noted = noted_cost()
  local crowded = known_as_crowded or groups_listed > MOST_GROUPS or noted == 'crowded' or noted == 'very crowded'
  local info = not crowded and info_by_scout(noted) or info_by_xinfo()
  latest_info, known_first = info, info.first
  return info
end

-- How many entries were ever added. Nil if Redis does not say, or if asking may copy a large entry.
local function added_if_cheap() return not noted_cost() and info_by_xinfo().added or nil end
