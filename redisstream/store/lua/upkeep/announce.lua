-- Records how long an instance wants a topic kept. The list holds `limits` limits, as "setting:value".
-- If the instance only reads the topic, the groups that it reads in follow.
-- A limit that nobody renews is dropped only here, so it stays while no instance uses the topic.
--#include limits
--#include stream_info
check_format(state)
local empty = call('XLEN', stream) == 0 -- Fails if the key is no stream.
write_even_if_full(state)
local stored, valid_until = state_fields(), now + number('valid_for')
local only_reads = #list > number('limits')

-- A reader's limit may remove what its own groups have not handled, which `accepts:` records.
local function state_as_reader(limit, setting, ends)
  call('HSET', state, 'readers:' .. limit, valid_until .. ' ' .. (ends < now and 0 or ends))
  for i = number('limits') + 1, #list do call('HSET', state, 'accepts:' .. setting .. ':' .. list[i], valid_until) end
end

local ours, differing = {}, {}
for i = 1, number('limits') do
  local limit = list[i]
  local setting, value = string.match(limit, '^(%a+):(%d+)$')
  if (setting == 'deadLetterTTL') == (stored['dead-at'] ~= nil) then
    ours[setting] = limit
    local publisher_until = publisher_states_until(stored, limit)
    call('HSET', state, 'format', FORMAT, 'want:' .. limit, valid_until)
    if only_reads and value ~= '0' and (setting == 'streamTTL' or setting == 'maxLenApprox') then
      state_as_reader(limit, setting, publisher_until)
    elseif stored['readers:' .. limit] then
      call('HDEL', state, 'readers:' .. limit)
    end
  end
end

-- The `want:`, `readers:` and `accepts:` fields. Finding them takes a look at every field, and a topic with
-- many groups has as many announcers. So there the field `wants`, "time limit...", stands in for that look
-- for three intervals, unless we bring a limit that it lacks. No cut goes by it.
local function stated_fields()
  local looked_at, names = string.match(stored.wants or '', '^(%d+)(.*)$')
  local fresh, known = looked_at and math.abs(now - looked_at) < number('valid_for') / 30, {}
  for limit in string.gmatch(names or '', '%S+') do
    known['want:' .. limit] = call('HGET', state, 'want:' .. limit) or nil
  end
  for _, limit in pairs(ours) do fresh = fresh and known['want:' .. limit] end
  if fresh then return known end

  local found, large = matching_fields('[wra]*')
  local words = {now}
  for field in pairs(found) do words[#words + 1] = string.match(field, '^want:(.*)$') end
  if large then call('HSET', state, 'wants', table.concat(words, ' ')) else call('HDEL', state, 'wants') end
  return found
end

-- An outage also expires the limits of instances that are still running. So an expired limit is not
-- dropped at once: it gets one more period in which to be renewed. A negative expiry marks that period.
local grace = math.floor(number('valid_for') / 3)
local stated = stated_fields()
for field, value in pairs(stated) do
  local kind, rest = string.match(field, '^(%a+):(.*)$')
  local setting = kind == 'want' and string.match(rest, '^(%a+):%d+$')
  if setting and math.abs(value) < now then
    if tonumber(value) < 0 then call('HDEL', state, field) else call('HSET', state, field, -(now + grace)) end
  elseif setting and ours[setting] and ours[setting] ~= rest then
    differing[#differing + 1] = rest
  elseif kind == 'accepts' and tonumber(value) < now or kind == 'readers' and not stated['want:' .. rest] then
    call('HDEL', state, field)
  end
end
local limits = retention(stored, stated)
local due = next(limits) and trim_due(stored, limits, stream_info()) or false
return record{differing = differing, empty = empty, trim_due = due}
