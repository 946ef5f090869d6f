-- Offers an entry that the group has given up to its members again, with fresh attempts.
--#include admin
local found = find_group(group)
if not found then return finish('no_group') end
if known and not known.durable and not living_members()[1] then return finish('unattended') end
if not has_entry(args.id) then return finish('trimmed') end
if flag('stream_is_limited') and not living_members()[1] then return finish('may_be_trimmed') end

-- A member writes the dead letter before it acks, and that ack would undo our work.
local held = call('XPENDING', stream, group, args.id, args.id, 1)[1]
if held and held[2] ~= WAITING then return finish('in_use') end

-- A group that has been reset to before the entry will come to it by itself.
if not is_before(found.cursor, args.id) then
  call('XCLAIM', stream, group, WAITING, 0, args.id, 'FORCE', 'JUSTID')
  release({args.id, WAITING, 0, 1})
  call('HDEL', notes, 'interrupted:' .. args.id, 'finished:' .. args.id)
  call('HSET', notes, 'replayed:' .. args.id, 1)
  wake_one()
end
return finish('done')
