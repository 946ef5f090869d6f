--#include loss

-- Must run just ahead of a read, which would hide a gap. Trimming takes the oldest entries first, so
-- while one is left from before the reader's position, nothing ahead of it has gone.
local function audit_ahead_of(name, position)
  if call('XREVRANGE', stream, position, '-', 'COUNT', 1)[1] then return end
  -- Nor has it if the group had read as many entries as were ever trimmed. That spares listing the groups.
  local info, checkpoint = stream_info(), read_loss(name).checkpoint
  if info and info.added and checkpoint and checkpoint.read and info.added - info.length <= checkpoint.read then
    return
  end
  local found = find_group(name)
  if found then audit(info, found) end
end
