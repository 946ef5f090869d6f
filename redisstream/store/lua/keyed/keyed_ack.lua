-- Acks the entries in the list for a key_shared member, which frees the next of each key.
--#include member
local has_group = not redis.pcall('XPENDING', stream, group, '-', '+', 0).err

for _, id in ipairs(list) do
  local entry = has_group and find_pending(id)
  if not has_group then
    local line = find_line(id)
    if line then remove_from_line(line, padded(id)) end
  elseif entry and is_own(entry[2]) and entry[2] ~= me and entry[2] ~= WAITING then
    -- Our answer came late, and another member has the entry by now. The key stays blocked until that
    -- member is done with it, or its copy could be handled after the next entry.
    call('HSET', notes, 'finished:' .. id, 1)
  else
    ack(id)
  end
end
note_due()
return reply()
