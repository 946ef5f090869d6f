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

-- A reply for store/fields.h. A field must be `false` to say "none": nil would leave it out.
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
