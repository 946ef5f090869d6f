-- The IDs of a bounded number of entries, from `from` back to just after `oldest`, for counting
-- them where Redis gives no `lag`.
--#include stream
local ids, bytes, from = {}, 0, args.from
repeat
  local page = call('XREVRANGE', stream, from, '(' .. args.oldest, 'COUNT', 10)
  for _, entry in ipairs(page) do
    ids[#ids + 1], bytes, from = entry[1], bytes + entry_bytes(entry), '(' .. entry[1]
  end
  if #page < 10 then return record{ids = ids, bytes = bytes, more = false} end
until #ids >= 1000 or bytes >= 2097152
return record{ids = ids, bytes = bytes, more = true}
