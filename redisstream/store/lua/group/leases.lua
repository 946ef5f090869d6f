-- The leases of a group's members, and who is alive.
--#include clock
--#include stream
local members = KEYS[3]

local function write_lease(name, lease)
  local renewal = {lease.token, lease.sync, now, lease.tenure}
  if lease.unconfirmed then table.insert(renewal, '?') end
  if lease.parked then table.insert(renewal, 'parked ' .. lease.parked.after .. ' ' .. lease.parked.grace) end
  call('HSET', members,
       name, table.concat({lease.expiry, lease.token, lease.ready and 1 or 0, lease.profile}, '|'),
       'renewal:' .. name, table.concat(renewal, ' '))
end

-- A parked member has had reason to renew its lease since that time, so it gets one short lease to do so.
local function unpark(name, lease, since)
  lease.expiry, lease.parked = math.min(lease.expiry, since + lease.parked.grace), nil
  write_lease(name, lease)
end

-- When the first entry since the member parked was added, or nil. An ID that cannot be that time
-- counts as new.
local function first_news(lease, parked_at)
  local id = id_of_next_entry(lease.parked.after)
  if not id then return nil end
  return id_millis(id) >= parked_at and math.min(id_millis(id), now) or now
end

local function delete_lease(name) call('HDEL', members, name, 'renewal:' .. name) end

-- A member of format 1's first release writes no renewal, and may have left another's behind.
local function parse_lease(name, text, renewal)
  local expiry, token, ready, profile = string.match(text or '', '^(%d+)|(%x+)|(%d)|(.*)$')
  if not expiry then return nil end
  local lease = {expiry = tonumber(expiry), token = token, ready = ready == '1', profile = profile, sync = 0}
  local sync, renewed_at, tenure, rest = string.match(renewal or '', '^' .. token .. ' (%d+) (%d+) (%S+)(.*)$')
  if not sync then return lease end
  lease.sync, lease.tenure, lease.unconfirmed = tonumber(sync), tenure, string.sub(rest, 1, 2) == ' ?'
  local after, grace = string.match(rest, 'parked (%S+) (%d+)')
  lease.parked = after and {after = after, grace = tonumber(grace)}
  if tonumber(renewed_at) > now then
    -- Redis's clock has stepped back, and the lease must not grow by that step. It may even have
    -- lapsed long ago: only its holder's next renewal can tell.
    lease.expiry, lease.unconfirmed = now + lease.expiry - renewed_at, true
    write_lease(name, lease)
  end
  local news_at = lease.parked and name ~= args.member and first_news(lease, tonumber(renewed_at))
  if news_at then unpark(name, lease, news_at) end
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
