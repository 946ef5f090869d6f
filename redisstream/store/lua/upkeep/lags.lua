-- How many entries each of a stream's groups has yet to read, for the price of counting for one.
--#include stream

-- Walks back from the tail once, and gives each group the number of entries passed on reaching its
-- cursor. The walk has the bounds of count_after, and the groups beyond them get the count so far.
local function count_together(uncounted, lags)
  table.sort(uncounted, function(left, right) return left.place > right.place end)
  local oldest, from = '(' .. uncounted[#uncounted].place, '+'
  local count, bytes, reached = 0, 0, 0
  repeat
    local page = call('XREVRANGE', stream, from, oldest, 'COUNT', 10)
    for _, entry in ipairs(page) do
      local place = padded(entry[1])
      while place <= uncounted[reached + 1].place do -- The range ends before the last of them.
        reached = reached + 1
        lags[uncounted[reached].name] = count
      end
      count, bytes, from = count + 1, bytes + entry_bytes(entry), '(' .. entry[1]
    end
  until #page < 10 or count >= MOST_COUNTED or bytes >= MOST_BYTES_COUNTED
  for i = reached + 1, #uncounted do lags[uncounted[i].name] = count end
end

-- What `unread` gives for each of these groups, by name.
local function unread_by_group(info, wanted)
  local lags, uncounted = {}, {}
  for _, group in ipairs(wanted) do
    if not group.lag and is_inside(info, group.cursor) then
      uncounted[#uncounted + 1] = {name = group.name, place = padded(group.cursor)}
    else
      lags[group.name] = unread(info, group)
    end
  end
  if uncounted[1] then count_together(uncounted, lags) end
  return lags
end
