-- Records an entry's failed attempts, if it is still ours. The member keeps it, or parks it.
--#include member
if not is_up_to_date() then return refusal() end
local entry = find_pending(args.id)
-- If it is pending nowhere and no other member can have had it, a foreign consumer has acked it.
result.ours = entry and entry[2] == me or not entry and flag('surely_ours')
result.has_body = result.ours and
    move(args.id, flag('keep') and me or WAITING, args.idle, number('failures') + 1, 'FORCE')
if result.has_body and not flag('keep') then
  call('ZADD', retries, now + number('wait'), padded(args.id))
  if flag('wake') then wake_one() end
end
result.trimmed = 0 -- The member counts it, as it may yet write its dead letter.
return reply()
