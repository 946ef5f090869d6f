-- Keeps messages until they are due. For each, the list holds: its `seen` key's place, "at" or "after", a
-- time in milliseconds, and its data, metadata and origin. An empty list says that some are about to come.
--#include clock
--#include hashes
--#include once
local stream, state, schedule, bodies = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
check_format(state)
call('XLEN', stream) -- Fails if the key is no stream.
-- This keeps the topic listed until the next step, even if all that is stored so far is produced.
call('HSET', state, 'format', FORMAT, 'scheduling', now + 10000)
if #list == 0 then return record{next_due = false, duplicates = 0} end
for i = 1, #list, 6 do
  if is_new(list[i]) then
    local due = list[i + 2] + (list[i + 1] == 'after' and now or 0)
    local name = string.format('%016d', call('HINCRBY', bodies, 'sequence', 1))
    call('HSET', bodies, name .. ':data', list[i + 3], name .. ':metadata', list[i + 4],
         name .. ':origin', list[i + 5])
    call('ZADD', schedule, due, name)
    remember(list[i])
  end
end
write_receipt(1)
return record{next_due = call('ZRANGE', schedule, 0, 0, 'WITHSCORES')[2] or false, duplicates = duplicates}
