-- The leases of janitors and system managers. Each is two fields of a hash:
--   <role>          "expiry token"
--   <role>-written  "expiry time": when the lease with that expiry was written. Older versions leave
--                   this field as it is, so it counts only while the two expiries match.
--#include clock
--#include hashes

-- Without this, a dead holder would keep its role until a clock that was set back had caught up.
local function clock_stepped_back(hash, role, expiry)
  local same_expiry, written = string.match(call('HGET', hash, role .. '-written') or '', '^(%d+) (%d+)$')
  return same_expiry == expiry and written - now > expiry - written
end

-- The holder's token and the expiry, or false if the lease is free.
local function lease_holder(hash, role)
  local expiry, token = string.match(call('HGET', hash, role) or '', '^(%d+) (.*)$')
  if not expiry or tonumber(expiry) <= now or clock_stepped_back(hash, role, expiry) then return false end
  return token, tonumber(expiry)
end

-- Takes a free lease, or renews our own once about a third of it has run. A loser writes nothing.
local function hold_lease(hash, role)
  local holder, expiry = lease_holder(hash, role)
  if holder and holder ~= args.token then return false end
  if not holder or expiry - now < number('lease') * 0.65 then
    expiry = now + number('lease')
    write_even_if_full(hash)
    stamp_format(hash)
    call('HSET', hash, role, expiry .. ' ' .. args.token, role .. '-written', expiry .. ' ' .. now)
  end
  return true
end
