-- Records a failed attempt, if the entry is still ours. The member keeps it, or parks it.
--#include member
local entry = call('XPENDING', stream, group, args.id, args.id, 1)[1]
if entry and entry[2] ~= me then return record(result) end
-- With `insist`, no other member can have had it: a stranger acked it, or the group was recreated.
if not entry and not flag('insist') then return record(result) end
local keep = flag('keep')
result.ours = move(args.id, keep and me or WAITING, args.idle, number('failures') + 1, 'FORCE')
if result.ours and not keep then
  call('ZADD', retries, now + number('wait'), padded(args.id))
  if flag('wake') then wake_one() end
end
return record(result)
