--#include loss

-- Whether it can be shown, without listing the groups, that nothing was trimmed ahead of a group that has read
-- up to `position`. Trimming takes the oldest entries first, so an entry from there or before shows it. So does
-- having read as many entries as were ever trimmed.
local function is_intact_after(position, name)
  if has_entry(position) then return true end
  local info, checkpoint = stream_info(), read_loss(name).checkpoint
  if not info then return false end
  local read = info.added and checkpoint and checkpoint.read
  return not is_trimmed(info, position) or read and info.added - info.length <= read
end

-- Must run just ahead of a read, which would hide a gap.
local function audit_ahead_of(name, position)
  local found = not is_intact_after(position, name) and find_group(name)
  if found then audit(latest_info, found) end
end
