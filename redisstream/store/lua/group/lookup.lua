-- Only XINFO shows a group's cursor, and it copies every other group and two entries too. These
-- help a member's scripts to do without it.
--#include stream

-- How many entries a group has pending, or nil if there is no such group.
local function pending_count(group)
  local held = redis.pcall('XPENDING', stream, group)
  if held.err and not string.find(held.err, 'NOGROUP', 1, true) then call('XPENDING', stream, group) end
  return held[1]
end

-- What XINFO costs on this stream, in units of about one sync. It is 0 on an ordinary topic.
local function cost_of_xinfo(info) return math.floor(info.groups / 32 + info.copied_bytes / 262144) end
