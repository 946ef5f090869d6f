-- What a script must do before it writes to one of our hashes.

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
