-- Starts every script, so each publish under duplicateWindow pays for all that is here.
-- A line "--#include name" stands for that file, once.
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
