-- Starts every script. A line "--#include name" stands for that file, once.
local call = redis.call

-- ARGV holds names and values, an empty name, and then a list.
local args, list = {}, {}
do
  local i = 1
  while ARGV[i] ~= '' do
    args[ARGV[i]] = ARGV[i + 1]
    i = i + 2
  end
  for j = i + 1, #ARGV do list[#list + 1] = ARGV[j] end
end
local function flag(name) return args[name] == '1' end
local function number(name) return tonumber(args[name]) end

local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function fields(flat)
  local map = {}
  for i = 1, #flat, 2 do map[flat[i]] = flat[i + 1] end
  return map
end

local function record(map)
  local flat = {}
  for name, value in pairs(map) do
    flat[#flat + 1] = name
    flat[#flat + 1] = value
  end
  return flat
end

-- A full Redis refuses a script's first write if that could take memory, and none after it.
local function write_even_if_full(hash) call('HDEL', hash, '') end

local FORMAT = '1'

-- Whether the hash exists. It is an error if a later version wrote it.
local function check_format(hash)
  local format = call('HGET', hash, 'format')
  if format and format ~= FORMAT then
    error(hash .. ' has format ' .. format .. '; this version reads ' .. FORMAT, 0)
  end
  return format
end

local function stamp_format(hash)
  if not check_format(hash) then call('HSET', hash, 'format', FORMAT) end
end

-- A lease is a hash field "expiry token". Gives its holder and expiry, unless it has lapsed.
local function lease_holder(hash, field)
  local expiry, token = string.match(call('HGET', hash, field) or '', '^(%d+) (.*)$')
  if expiry and tonumber(expiry) > now then return token, tonumber(expiry) end
end

-- Takes a free lease, or renews our own once half of it has run. A loser writes nothing.
local function hold_lease(hash, field)
  local holder, expiry = lease_holder(hash, field)
  if holder and holder ~= args.token then return false end
  if not holder or expiry - now < number('lease') * 0.65 then
    write_even_if_full(hash)
    stamp_format(hash)
    call('HSET', hash, field, (now + number('lease')) .. ' ' .. args.token)
  end
  return true
end
