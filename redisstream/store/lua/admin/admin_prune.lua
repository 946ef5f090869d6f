-- Destroys a group of the built-in's, whose one consumer has the group's name, if it is abandoned.
-- `cursor` and `lag` are from a survey that began at `surveyed_at`, which spares a listing of all groups for each.
--#include admin
local held = pending_count(group)
if not held then return finish('no_group') end
local readers = consumers(group)
if known or readers[2] or (readers[1] and readers[1].name ~= group) then return finish('not_built_in') end

-- The survey holds unless the consumer has been active about then or since. A cursor that someone has set by hand
-- meanwhile goes unseen, as if that had come just after us. A group that is in use is kept whatever its cursor.
local since, idle = now - number('surveyed_at'), readers[1] and readers[1].idle
local survey_will_do = idle and idle < number('quiet') or since >= 0 and not (idle and idle <= since + 1000)
local found = survey_will_do and {cursor = args.cursor, pending = held} or find_group(group)

-- The built-in blocks for ever, so on a quiet topic a living reader looks idle too. If its group
-- went, it would read the whole stream again.
local unread_entry = call('XRANGE', stream, '(' .. found.cursor, '+', 'COUNT', 1)[1]
if unread_entry and not fields(unread_entry[2]).data then return finish('not_built_in') end
note_backlog(found, survey_will_do and bounded_count(number('lag'), flag('lag_is_exact')))
change.idle = idle or unread_entry and math.max(now - id_millis(unread_entry[1]), 0) or false
if change.idle and change.idle < number('quiet') then return finish('in_use') end
if not unread_entry then return finish('caught_up') end
if not readers[1] and not flag('even_without_consumer') then return finish('no_consumer') end
if flag('apply') then destroy() end
return finish('done')
