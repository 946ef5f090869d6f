-- For scripts that store messages once, however often they are called: see store/once.h.
-- A key is written after what it stands for, so a script that fails half-way can lose nothing.
local receipt = args.receipt and KEYS[#KEYS]

-- What an earlier copy of this call left. A user who may not GET and SET goes without receipts.
local received = receipt and redis.pcall('GET', receipt)
if type(received) ~= 'string' then received = false end

local function write_receipt(value)
  if receipt then redis.pcall('SET', receipt, value, 'PX', args.receipt) end
end

-- How many messages another call has stored. What an earlier copy of this one stored is not counted.
local duplicates = 0

-- `seen` is the place in KEYS of a message's `seen` key, or empty.
local function is_new(seen)
  local stored_by = seen ~= '' and call('GET', KEYS[tonumber(seen)])
  if stored_by and stored_by ~= args.call then duplicates = duplicates + 1 end
  return not stored_by and not received
end

local function remember(seen)
  if seen ~= '' then call('SET', KEYS[tonumber(seen)], args.call, 'PX', args.window) end
end
