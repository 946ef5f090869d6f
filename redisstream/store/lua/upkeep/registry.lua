-- For scripts on the registry: its state, each topic's stamp, and when each topic has a message due.
--#include role_lease
local registry, topics, due = KEYS[1], KEYS[2], KEYS[3]

-- Changes when Redis loses the registry, which tells instances to register their topics again.
local function epoch()
  local known = call('HGET', registry, 'epoch')
  if known then return known end
  write_even_if_full(registry)
  call('HSET', registry, 'format', FORMAT, 'epoch', time[1] .. '.' .. time[2])
  return time[1] .. '.' .. time[2]
end

check_format(registry)
