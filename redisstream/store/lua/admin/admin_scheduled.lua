-- The next few scheduled messages after the one with `due` and `number`, in the order of delivery.
--#include hashes
local state, schedule, bodies = KEYS[2], KEYS[3], KEYS[4]
local MOST_MESSAGES, MOST_BYTES = 200, 1048576
check_format(state)

-- Messages leave between two pages, so a rank cannot be kept. And thousands can share a due time,
-- so a score is not enough either. This finds the rank by bisection.
local low, high = 0, call('ZCARD', schedule)
while low < high do
  local middle = math.floor((low + high) / 2)
  local name, score = unpack(call('ZRANGE', schedule, middle, middle, 'WITHSCORES'))
  local due = tonumber(score)
  if due < number('due') or (due == number('due') and name <= args.number) then
    low = middle + 1
  else
    high = middle
  end
end

local messages, bytes = {}, 0
local page = call('ZRANGE', schedule, low, low + MOST_MESSAGES - 1, 'WITHSCORES')
for i = 1, #page, 2 do
  if bytes >= MOST_BYTES then break end
  local data = call('HGET', bodies, page[i] .. ':data') or ''
  bytes = bytes + #data
  table.insert(messages, record{number = page[i], due = tonumber(page[i + 1]), data = data,
                                digest = redis.sha1hex(data)})
end
return record{messages = messages}
