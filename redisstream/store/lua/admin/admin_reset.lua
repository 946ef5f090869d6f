-- Moves a group that is at rest. All that follows the new cursor is delivered, and nothing else.
--#include admin
local found = find_group(group)
if not found then return finish('no_group') end
change.user = current_user()
if change.user then return finish('in_use') end

local info = stream_info()
local id = is_before(info.last, args.id) and info.last or args.id
local newest_pending = call('XPENDING', stream, group)[3]
note_backlog(found)
local dropped = bounded_count(found.pending, true)
if newest_pending and is_before(id, newest_pending) then
  local count = #call('XPENDING', stream, group, '-', id, 10 * BATCH)
  dropped = bounded_count(count, count < 10 * BATCH)
end
change.reset = record{
  cursor = id, lag = bounded_count(count_after(info, id)), dropped = dropped,
  was_durable = known and known.durable or false,
}

if flag('apply') then
  for _, consumer in ipairs(consumers(group)) do call('XGROUP', 'DELCONSUMER', stream, group, consumer.name) end
  forget_waiting()
  place_group(group, true, id)
  local skip = last_skip(group)
  if skip and not is_before(skip.undo_id, id) then call('HDEL', state, 'skipped:' .. group) end
  if args.policy then
    make_durable(args.policy)
  elseif not known then
    forget_group_state(group) -- It is not ours, so nothing would ever delete its checkpoint.
  end
end
return finish('done')
