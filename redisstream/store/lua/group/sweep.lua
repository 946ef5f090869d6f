-- Deals with pending entries that no living member holds.
--#include member

local function look_again_in(millis) result.again = math.min(result.again or millis, math.max(millis, 1)) end

-- Each of these handles up to `budget` entries of a consumer, and returns how many it did.
local function ack_stale(consumer, budget)
  local entries = pending(consumer, budget, '-', args.stale_after)
  for _, entry in ipairs(entries) do
    call('XACK', stream, group, entry[1])
    tally('stale', entry[1])
  end
  local young = pending(consumer, 1)[1]
  if young then look_again_in(number('stale_after') - young[3]) end
  return #entries
end

local function claim(consumer, budget)
  local own = is_own(consumer)
  if not own and number('claim_after') == 0 then return 0 end
  local entries = pending(consumer, budget, '-', own and 0 or args.claim_after)
  for _, entry in ipairs(entries) do
    if not own then entry[4] = 1 end -- Its count of deliveries is no count of failures.
    release(entry)
    tally('claimed', entry[1])
  end
  return #entries
end

-- The index of waiting entries is an ordinary key, which Redis may have evicted.
local function reindex(count)
  if call('ZCARD', retries) >= count then return end
  local entries = pending(WAITING, BATCH, call('HGET', members, 'reindex') or '-')
  for _, entry in ipairs(entries) do call('ZADD', retries, 'NX', 0, padded(entry[1])) end
  call('HSET', members, 'reindex', #entries == BATCH and '(' .. entries[BATCH][1] or '-')
  result.more = result.more or #entries == BATCH
end

local function sweep(leases, durable)
  local budget = BATCH
  for _, consumer in ipairs(consumers(group)) do
    local name, left = consumer.name, consumer.pending
    if name == me then result.held = left end
    if name == WAITING and left > 0 then
      reindex(left)
    elseif not leases[name] and number('horizon') > 0 and budget > 0 then
      local handled = left > 0 and (durable and claim or ack_stale)(name, budget) or 0
      budget = budget - handled
      if handled == left and (is_own(name) or not durable) and not pending(name, 1)[1] then
        call('XGROUP', 'DELCONSUMER', stream, group, name)
        call('XGROUP', 'DELCONSUMER', wake, group, name)
        budget = budget - 1
      end
    end
  end
  result.more = result.more or budget <= 0
end
