-- Removes a bounded number of a stream's oldest entries. `rule` is MINID or MAXLEN.
--#include loss

-- Whole nodes go first, which bounds the work; the exact cut then has one node left to look at.
local function cut(result, rule, threshold)
  local removed = call('XTRIM', stream, rule, '~', threshold, 'LIMIT', 2000)
  if removed < 1000 then
    removed = removed + call('XTRIM', stream, rule, threshold)
  else
    result.more = true
  end
  result.expired = result.expired + removed
end

-- The first IDs that a cut would remove, and whether there may be more.
local function doomed(rule, threshold)
  local ids, bytes, from = {}, 0, '-'
  local most = rule == 'MAXLEN' and call('XLEN', stream) - threshold or math.huge
  local to = rule == 'MAXLEN' and '+' or '(' .. threshold .. '-0'
  while #ids < most do
    if #ids >= 1000 or bytes >= 8388608 then return ids, true end
    local page = call('XRANGE', stream, from, to, 'COUNT', math.min(most - #ids, 10))
    for _, entry in ipairs(page) do
      ids[#ids + 1], bytes, from = entry[1], bytes + entry_bytes(entry), '(' .. entry[1]
    end
    if #page < 10 then break end
  end
  return ids, false
end

-- For groups that cannot be audited, this cut looks at what it removes.
local function cut_and_count(result, rule, threshold, durable_groups)
  local ids, more = doomed(rule, threshold)
  if #ids == 0 then return end
  result.more = result.more or more
  result.expired = result.expired + call('XTRIM', stream, 'MAXLEN', call('XLEN', stream) - #ids)
  for _, group in ipairs(durable_groups) do
    local lost = 0
    while lost < #ids and is_before(group.cursor, ids[#ids - lost]) do lost = lost + 1 end
    if lost > 0 then
      local total, told = read_loss(group.name)
      call('HSET', state, 'lost:' .. group.name, (total + lost) .. ' ' .. told .. ' ' .. now)
    end
  end
end
