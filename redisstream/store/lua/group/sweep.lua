-- Deals with pending entries that no living member holds.
--#include member
result.more, result.again, result.pending = false, false, 0

local function look_again_in(millis) result.again = math.min(result.again or millis, math.max(millis, 1)) end

-- Redis shows no idle time for an entry that it delivered before its clock stepped back, until the
-- clock has caught up. This starts such entries' idle time afresh.
local function restart_idle_times(consumer)
  for _, entry in ipairs(pending(consumer, BATCH)) do
    if entry[3] <= 0 then move(entry[1], consumer, 0, entry[4]) end
  end
end

local function ack_stale(entry)
  ack(entry[1])
  tally('stale', entry[1])
end

-- Another client's count of deliveries is no count of failures.
local function claim(entry)
  if is_own(entry[2]) then note_interruption(entry[1]) else entry[4] = 1 end
  release(entry)
  tally('claimed', entry[1])
end

-- Handles up to `budget` entries of a consumer that has no lease, and returns how many it did.
local function sweep_consumer(consumer, durable, budget)
  local min_idle = number('stale_after')
  if durable then min_idle = is_own(consumer) and 0 or number('claim_after') end
  if min_idle == 0 and not is_own(consumer) then return 0 end
  local entries = pending(consumer, budget, '-', min_idle)
  for _, entry in ipairs(entries) do (durable and claim or ack_stale)(entry) end
  local young = pending(consumer, 1)[1]
  if young and young[3] <= 0 then restart_idle_times(consumer) end
  if young and not durable then look_again_in(min_idle - young[3]) end
  return #entries
end

-- The next page of a walk through pending entries, whose place is kept in that field of `members`.
local function next_page(field, consumer)
  local entries = pending(consumer, BATCH, call('HGET', members, field) or '-')
  call('HSET', members, field, #entries == BATCH and '(' .. entries[BATCH][1] or '-')
  result.more = result.more or #entries == BATCH
  return entries
end

--#include mend

-- The index of waiting entries is an ordinary key, which Redis may have evicted. And no entry
-- rightly waits beyond the longest back-off: Redis's clock has stepped back, or backOff was lowered.
local function repair_index(count)
  local latest = now + number('longest_wait')
  local late = call('ZRANGEBYSCORE', retries, '(' .. latest, '+inf', 'LIMIT', 0, BATCH)
  for _, id in ipairs(late) do call('ZADD', retries, latest, id) end
  -- Under key_shared, entries behind their keys are left out on purpose. Any other member frees them here.
  if flag('keyed') or call('ZCARD', retries) >= count then return end
  for _, entry in ipairs(next_page('reindex', WAITING)) do call('ZADD', retries, 'NX', 0, padded(entry[1])) end
end

-- XNACK leaves an entry pending under no consumer at all.
local function sweep_unowned(durable)
  for _, entry in ipairs(next_page('unowned')) do
    if entry[2] == '' then (durable and claim or ack_stale)({entry[1], '', 0, 1}) end
  end
end

-- `total` is how many entries are pending in the group.
local function sweep(leases, durable, total)
  local budget, unowned = BATCH, total
  for _, consumer in ipairs(consumers(group)) do
    local name, left = consumer.name, consumer.pending
    unowned = unowned - left
    if name == me then result.pending = left end
    if name == WAITING and left > 0 then
      repair_index(left)
    elseif not leases[name] and number('dead_before') > 0 and budget > 0 then
      local handled = left > 0 and sweep_consumer(name, durable, budget) or 0
      budget = budget - handled
      if handled == left and (is_own(name) or not durable) and not pending(name, 1)[1] then
        call('XGROUP', 'DELCONSUMER', stream, group, name)
        call('XGROUP', 'DELCONSUMER', wake, group, name)
        -- That may have been the last key_shared member. If another is left, it rebuilds its index.
        if not flag('keyed') then call('UNLINK', lines) end
        budget = budget - 1
      end
    end
  end
  if unowned > 0 then sweep_unowned(durable) end
  if flag('keyed') then mend_lines(total) end
  prune_notes()
  result.more = result.more or budget <= 0
end
