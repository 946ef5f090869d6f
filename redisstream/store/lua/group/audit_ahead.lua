--#include loss

-- Must run just ahead of a read, which would hide a gap.
local function audit_ahead_of(name, position)
  if id_of_entry_up_to(position) then return end
  -- Nothing ahead has gone if the group had read as many entries as were ever trimmed. That spares a listing.
  local info, checkpoint = stream_info(), read_loss(name).checkpoint
  if info and info.added and checkpoint and checkpoint.read and info.added - info.length <= checkpoint.read then
    return
  end
  local found = find_group(name)
  if found then audit(info, found) end
end
