-- Tries each command that we use, on keys of our own, and names those that this user may not run.
--#include clock
local stream, hash, set = KEYS[1], KEYS[2], KEYS[3]
local forbidden = {}
local function try(rule, ...)
  local reply = redis.pcall(...)
  local cause = type(reply) == 'table' and reply.err or ''
  if string.find(cause, "can't run this command") or string.find(cause, 'NOPERM') or
      string.find(cause, 'ACL failure') then
    forbidden[#forbidden + 1] = '+' .. rule
  end
end

-- None of these creates a key: each finds nothing to do, or is given a value that it rejects.
try('xadd', 'XADD', stream, 'NOMKSTREAM', '*', 'probe', 1)
try('xack', 'XACK', stream, 'probe', '0-1')
try('xclaim', 'XCLAIM', stream, 'probe', 'probe', 0, '0-1', 'JUSTID')
try('xgroup', 'XGROUP', 'SETID', stream, 'probe', '0')
try('xinfo', 'XINFO', 'GROUPS', stream)
try('xlen', 'XLEN', stream)
try('xpending', 'XPENDING', stream, 'probe')
try('xrange', 'XRANGE', stream, '-', '+')
try('xreadgroup', 'XREADGROUP', 'GROUP', 'probe', 'probe', 'STREAMS', stream, '>')
try('xrevrange', 'XREVRANGE', stream, '+', '-')
try('xtrim', 'XTRIM', stream, 'MAXLEN', 0)
try('exists', 'EXISTS', stream)
try('unlink', 'UNLINK', stream)
try('hdel', 'HDEL', hash, 'probe')
try('hget', 'HGET', hash, 'probe')
try('hgetall', 'HGETALL', hash)
try('hincrby', 'HINCRBY', hash, 'probe', 'not a number')
try('hscan', 'HSCAN', hash, 0)
try('hset', 'HSET', hash, 'probe', 1, 'no value')
try('zadd', 'ZADD', set, 'XX', 0, 'probe')
try('zcard', 'ZCARD', set)
try('zrange', 'ZRANGE', set, 0, 0)
try('zrangebyscore', 'ZRANGEBYSCORE', set, 0, 0)
try('zrem', 'ZREM', set, 'probe')
return record{now = now, forbidden = table.concat(forbidden, ' ')}
