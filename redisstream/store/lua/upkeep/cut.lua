-- Removes a bounded number of a stream's oldest entries. `rule` and `threshold` are as for XTRIM.
-- Each cut adds what it removed to `step.expired`, and sets `step.more` if it stopped at its bound.
--#include stream

-- Whole nodes go first, which bounds the work; the exact cut then has one node left to look at.
local function cut(step, rule, threshold)
  local removed = xtrim(rule, '~', threshold, 'LIMIT', 2000)
  if removed < 1000 then
    removed = removed + xtrim(rule, threshold)
  else
    step.more = true
  end
  step.expired = step.expired + removed
end

-- The first IDs that a cut would remove, and whether there may be more.
local function ids_to_remove(rule, threshold, keep_from)
  local ids, bytes = {}, 0
  local most = rule == 'MAXLEN' and call('XLEN', stream) - threshold or math.huge
  local stop = rule == 'MINID' and threshold or keep_from
  local to = stop and '(' .. stop or '+'
  if most > 0 then ids[1] = id_of_next_entry('0-0', stop) end -- Often known, and then it is not copied.
  if not ids[1] then return ids, false end
  while #ids < most do
    if #ids >= 1000 or bytes >= 8388608 then return ids, true end
    local page = call('XRANGE', stream, '(' .. ids[#ids], to, 'COUNT', math.min(most - #ids, 10))
    for _, entry in ipairs(page) do ids[#ids + 1], bytes = entry[1], bytes + entry_bytes(entry) end
    if #page < 10 then break end
  end
  return ids, false
end

-- When Redis's `lag` is wrong it is too high, which only costs a closer look.
local function may_lose(info, group, rule, threshold)
  if not is_before(group.cursor, info.last) then return false end
  if rule == 'MINID' then return is_before(group.cursor, threshold) end
  return not group.lag or group.lag > threshold
end

-- Cuts, and adds to each group's `lost` the removed entries that it had not read. That means
-- reading the entries, so it is done only if one of the groups is far enough behind.
-- With `keep_from`, that entry and all later ones stay.
local function cut_and_count(step, rule, threshold, info, counted_groups, keep_from)
  if keep_from and rule == 'MINID' then
    if is_before(keep_from, threshold) then threshold = keep_from end
    keep_from = nil
  end
  local behind = {}
  for _, group in ipairs(counted_groups) do
    if may_lose(info, group, rule, threshold) then behind[#behind + 1] = group end
  end
  if #behind == 0 and not keep_from then return cut(step, rule, threshold) end

  local ids, more = ids_to_remove(rule, threshold, keep_from)
  if #ids == 0 then return end
  step.more = step.more or more
  step.expired = step.expired + xtrim('MAXLEN', call('XLEN', stream) - #ids)
  for _, group in ipairs(behind) do
    -- A binary search for how many of the IDs the group has read.
    local read, most = 0, #ids
    while read < most do
      local middle = math.ceil((read + most) / 2)
      if is_before(group.cursor, ids[middle]) then most = middle - 1 else read = middle end
    end
    group.lost = group.lost + #ids - read
  end
end
