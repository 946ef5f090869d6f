-- The leases of a group's members, and who is alive.
local members = KEYS[3]

local function write_lease(name, lease)
  local renewal = {lease.token, lease.sync, now, lease.tenure, lease.unconfirmed and '?' or nil}
  call('HSET', members,
       name, table.concat({lease.expiry, lease.token, lease.ready and 1 or 0, lease.profile}, '|'),
       'renewal:' .. name, table.concat(renewal, ' '))
end

local function delete_lease(name) call('HDEL', members, name, 'renewal:' .. name) end

-- A member of format 1's first release writes no renewal, and may have left another's behind.
local function parse_lease(name, text, renewal)
  local expiry, token, ready, profile = string.match(text or '', '^(%d+)|(%x+)|(%d)|(.*)$')
  if not expiry then return nil end
  local lease = {expiry = tonumber(expiry), token = token, ready = ready == '1', profile = profile, sync = 0}
  local sync, renewed_at, tenure, rest = string.match(renewal or '', '^' .. token .. ' (%d+) (%d+) (%S+)(.*)$')
  if not sync then return lease end
  lease.sync, lease.tenure, lease.unconfirmed = tonumber(sync), tenure, rest == ' ?'
  if tonumber(renewed_at) > now then
    -- Redis's clock has stepped back, and the lease must not grow by that step. It may even have
    -- lapsed long ago: only its holder's next renewal can tell.
    lease.expiry, lease.unconfirmed = now + lease.expiry - renewed_at, true
    write_lease(name, lease)
  end
  return lease
end

local function read_lease(name)
  return parse_lease(name, call('HGET', members, name), call('HGET', members, 'renewal:' .. name))
end

-- The leases, lapsed ones too, by member name.
local function read_members()
  local all, stored = {}, fields(call('HGETALL', members))
  for field, text in pairs(stored) do
    local renewed = string.match(field, '^renewal:(.*)$')
    if is_own(field) then
      all[field] = parse_lease(field, text, stored['renewal:' .. field])
    elseif renewed and not stored[renewed] then
      delete_lease(renewed)
    end
  end
  return all
end

-- Whether this is the lease that the caller knows of, and it has stood without a break. The token
-- alone cannot say: a request whose reply was lost may have taken the lease again.
local function is_unbroken(lease) return lease and lease.token == args.token and lease.tenure == args.tenure end

local function has_lapsed(lease) return lease.expiry <= now end

-- A lapsed lease is dead only if it ended before the caller's `dead_before`. That is 0 just after an
-- outage, when the other members may not have reconnected yet.
local function is_dead(lease) return lease.expiry < math.min(now, number('dead_before')) end
