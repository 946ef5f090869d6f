-- A key_shared member's regular repair of the index, so that no key stays blocked.
-- This file is a part of sweep.lua, and uses what that defines before it.
--#include lining
local LINES_PER_VISIT = 200

-- A replayed or restored entry becomes pending below the index's newest.
local function fill_holes()
  for _, entry in ipairs(next_page('holes')) do
    if not find_line(entry[1]) then
      advance_line(join_line_late(entry[1]))
      if bytes_lined >= MOST_BYTES_LINED then
        result.more = true
        return call('HSET', members, 'holes', '(' .. entry[1])
      end
    end
  end
end

-- Advances the next lines of a walk through all of them. Returns whether any was blocked for no reason.
local function visit_lines()
  local after, mended = call('HGET', members, 'line') or '', false
  for _ = 1, LINES_PER_VISIT do
    local found = call('ZRANGEBYLEX', lines, after == '' and '[k' or '(k' .. after .. '~', '+', 'LIMIT', 0, 1)[1]
    after = found and line_in(found) or ''
    if not found then break end
    local _, freed = advance_line(after)
    mended = mended or freed
  end
  call('HSET', members, 'line', after)
  return mended or forgotten > 0
end

-- `total` is how many entries were pending in the group when this run began.
local function mend_lines(total)
  if total == 0 then return call('UNLINK', lines) end
  if not catch_up() then
    result.more = true
    return
  end
  if visit_lines() then look_again_in(100) end
  if call('ZCARD', lines) / 2 < call('XPENDING', stream, group)[1] then fill_holes() end
end
