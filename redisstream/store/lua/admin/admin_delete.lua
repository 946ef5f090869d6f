-- Destroys a group that is at rest, with our keys for it.
--#include admin
local found = find_group(group)
if not found then return finish('no_group') end
change.user = current_user()
if change.user then return finish('in_use') end
note_backlog(found)
if flag('apply') then destroy() end
return finish('done')
