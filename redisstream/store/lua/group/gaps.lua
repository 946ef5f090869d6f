-- The latest gaps of a group whose members use `annotate`. They are stored, and sent with replies
-- again and again, so that neither a lost reply nor the question of who dropped the entries can hide one.
--
-- The field "gaps:<group>" of the topic's state holds a number, and then four words for each gap:
--   listed                     How much of the group's total loss to trimming is in these gaps or earlier ones.
--   serial after through count See model/gap.h.
-- This file is a part of member.lua, and uses what that defines before it.
local MOST_GAPS, WORDS_IN_GAP = 8, 4
local LAST_ID = '18446744073709551615-18446744073709551615'

-- Nil if no member has asked for annotations.
local function read_gaps()
  local text = call('HGET', state, 'gaps:' .. group) or flag('annotate') and '0'
  if not text then return nil end
  local words = {}
  for word in string.gmatch(text, '%S+') do words[#words + 1] = word end
  return {listed = tonumber(table.remove(words, 1)), words = words}
end

local function write_gaps(gaps)
  call('HSET', state, 'gaps:' .. group, gaps.listed .. ' ' .. table.concat(gaps.words, ' '))
end

-- A serial is a time in microseconds, so that it stays unique when Redis loses its data.
local function add_gap(gaps, after, through, count)
  local words = gaps.words
  local serial = math.max(time[1] * 1000000 + time[2], (words[#words - WORDS_IN_GAP + 1] or 0) + 1)
  local gap = {string.format('%.0f', serial), after, through, tostring(count)}
  for _, word in ipairs(gap) do words[#words + 1] = word end
  gaps.words = {unpack(words, math.max(#words - MOST_GAPS * WORDS_IN_GAP, 0) + 1)}
  write_gaps(gaps)
end

-- By kind, where the entries that this run has tallied lie. A subscription that starts beyond them misses none.
local spans = {}

local function widen_span(kind, id, open_ended)
  local span = spans[kind] or {first = id, last = id}
  if is_before(id, span.first) then span.first = id end
  if open_ended or is_before(span.last, id) then span.last = open_ended and LAST_ID or id end
  spans[kind] = span
end

-- Stores what this run has tallied as dropped so far, and puts the latest gaps into the result.
local function report_gaps()
  local gaps = flag('annotate') and read_gaps()
  for _, kind in ipairs({'trimmed', 'stale', 'skipped'}) do
    local count, span = result[kind] or 0, spans[kind]
    gaps = gaps or count > 0 and read_gaps()
    if gaps and count > 0 then
      local several_known = count > 1 and span.last ~= LAST_ID
      add_gap(gaps, several_known and id_before(span.first) or span.first, span.last, count)
    end
  end
  result.gaps = gaps and gaps.words or false
end

-- For a member that joins. What was trimmed before is no gap if the group starts `afresh`, or if
-- nobody had asked for annotations.
local function start_gaps(afresh)
  if not flag('annotate') or (not afresh and call('HEXISTS', state, 'gaps:' .. group) == 1) then return end
  stamp_format(state)
  write_gaps({listed = read_loss(group).total, words = read_gaps().words})
end
