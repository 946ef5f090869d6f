-- Where the stream ends at this moment.
--#include clock
local newest = call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1]
return record{now = now, tail = newest and newest[1] or '0-0'}
