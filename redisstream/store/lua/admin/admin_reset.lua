-- Moves a group that is at rest. All that follows the new cursor is delivered, and nothing else.
--#include admin
if not found then return finish('no_group') end
result.user = current_user()
if result.user then return finish('in_use') end

local info = stream_info()
local id = is_before(info.last, args.id) and info.last or args.id
local newest_pending = call('XPENDING', stream, group)[3]
note_backlog()
result.new_cursor, result.new_lag, result.new_lag_exact = id, count_after(info, id)
result.dropped, result.dropped_exact = found.pending, true
if newest_pending and is_before(id, newest_pending) then
  result.dropped = #call('XPENDING', stream, group, '-', id, 10 * BATCH)
  result.dropped_exact = result.dropped < 10 * BATCH
end
result.durable = known and known.durable

if flag('apply') then
  for _, consumer in ipairs(consumers(group)) do discard(consumer.name, 'discarded') end
  call('UNLINK', retries)
  place_group(group, true, id)
  if args.policy then make_durable(args.policy) end
end
return finish('done')
