-- Travels just ahead of a read, which would hide a gap. Trimming takes the oldest entries first, so
-- while one is left from before the reader's position, nothing ahead of it has gone.
--#include loss
if call('XREVRANGE', stream, args.after, '-', 'COUNT', 1)[1] then return end
-- Nor has it if the group had read as many entries as were ever trimmed. That spares listing the groups.
local info, checkpoint = stream_info(), read_loss(args.group).checkpoint
if info and info.added and checkpoint and checkpoint.read and info.added - info.length <= checkpoint.read then
  return
end
local group = find_group(args.group)
if group then audit(info, group) end
