-- Travels just ahead of a durable group's read.
--#include loss
local group = find_group(args.group)
if group then audit(stream_info(), group) end
