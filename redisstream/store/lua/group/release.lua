-- Offers the member's pending entries to the group, except those in the list, which it still holds.
--#include member
local keep = {}
for _, id in ipairs(list) do keep[id] = true end

local entries, released = pending(me, BATCH, '(' .. args.after), false
for _, entry in ipairs(entries) do
  if not keep[entry[1]] then
    release(entry)
    released = true
  end
end
if #entries == BATCH then result.after = entries[BATCH][1] end
if released and flag('wake') then wake_one() end
note_due()
return record(result)
