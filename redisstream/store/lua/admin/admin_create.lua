-- Makes a durable group. One that exists keeps its cursor.
--#include admin
local outcome = 'done'
if not pending_count(group) then
  forget_waiting()
  place_group(group, false, args.id)
elseif known and known.durable then
  outcome = 'unchanged'
else
  change.user = living_members()[1] or false
  if change.user then return finish('in_use') end
  outcome = 'adopted'
end
if outcome ~= 'unchanged' then make_durable(args.policy) end
note_backlog(find_group(group))
return finish(outcome)
