-- The keys of a key_shared group that have the most entries behind their front, for `inspect`.
--#include lining
local SAMPLES = 1000

-- The records that keep lines in order are the second half of the index. Looking at every nth of them
-- finds each line that has n entries or more.
local entries, seen, longest = call('ZCARD', lines) / 2, {}, {}
for rank = entries, 2 * entries - 1, math.max(math.ceil(entries / SAMPLES), 1) do
  local line = line_in(call('ZRANGE', lines, rank, rank)[1])
  if not seen[line] then
    seen[line] = true
    local length = line_length(line)
    if length > 1 then longest[#longest + 1] = {line = line, behind = length - 1} end
  end
end
table.sort(longest, function(left, right)
  return left.behind > right.behind or (left.behind == right.behind and left.line < right.line)
end)

-- The newest entry is the last to be trimmed, so that is where the key's text is taken from.
local keys = {}
for i = 1, math.min(#longest, number('count')) do
  local line = longest[i].line
  local front = find_pending(id_in(first_record('k' .. line)))
  local newest = id_in(call('ZREVRANGEBYLEX', lines, '(k' .. line .. '~', '-', 'LIMIT', 0, 1)[1])
  local body = call('XRANGE', stream, newest, newest)[1]
  if front then
    keys[#keys + 1] = record{key = body and partition_key(body) or '', behind = longest[i].behind, front = front[1],
                             holder = front[2], failures = front[4] - 1}
  end
end
return record{keys = keys}
