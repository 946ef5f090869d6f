--#include loss

-- Whether it can be shown, without listing the groups, that nothing was trimmed ahead of a group that has read
-- up to `position`. An entry from before that shows it, and so does having read as many as were ever trimmed.
local function is_intact_after(position, name)
  if id_of_entry_up_to(position) then return true end
  local info, checkpoint = stream_info(), read_loss(name).checkpoint
  return info and info.added and checkpoint and checkpoint.read and info.added - info.length <= checkpoint.read
end

-- Must run just ahead of a read, which would hide a gap.
local function audit_ahead_of(name, position)
  local found = not is_intact_after(position, name) and find_group(name)
  if found then audit(latest_info, found) end
end
