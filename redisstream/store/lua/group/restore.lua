-- Makes entries that a member holds pending again, after their group was recreated. The list has
-- each one's ID and failures. One whose body is gone stays as it is: the member has the only copy.
--#include member
if not is_up_to_date() then return refusal() end
for i = 1, #list, 2 do
  -- Under key_shared, whoever recreated the group has made it wait, to keep its key blocked.
  local entry = find_pending(list[i])
  if not entry or (flag('keyed') and entry[2] == WAITING) then
    call('XCLAIM', stream, group, me, 0, list[i], 'RETRYCOUNT', list[i + 1] + 1, 'FORCE', 'JUSTID')
  end
end
return reply()
