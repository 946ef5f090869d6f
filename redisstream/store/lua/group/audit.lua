-- Travels just ahead of a read, which would hide a gap. Trimming takes the oldest entries first, so
-- while one is left from before the reader's position, nothing ahead of it has gone.
--#include loss
if call('XREVRANGE', stream, args.after, '-', 'COUNT', 1)[1] then return end
local group = find_group(args.group)
if group then audit(stream_info(), group) end
