-- Describes as many of the listed groups of a crowded topic as one short step allows.
-- With `needs`, it also prepares for crowd_trim.lua.
--#include loss
--#include limits
--#include needs
--#include describe
check_format(state)
local info, stored, needs = stream_info(true), state_fields(), args.needs and json.decode(args.needs)

local function still_exists(name)
  local reply = redis.pcall('XPENDING', stream, name, '-', '+', 1)
  if reply.err and not string.find(reply.err, 'NOGROUP', 1, true) then error(reply) end
  return not reply.err
end

-- The listed cursor may be old by now, so nothing is counted here. This only says whether to look again.
-- A group with a member keeps its own checkpoint up to date.
local function wants_audit(group, known)
  local loss = loss_of(group)
  local point = loss.checkpoint
  if loss.total > loss.reported or count_lost(info, group, point) > 0 then return true end
  if known.ends > now or not info.first or not is_before(group.cursor, info.last) then return false end
  return not (point and point.cursor == group.cursor and point.next)
end

local rows, to_audit = {}, {}
for i = 1, #list, 6 do
  if bytes_read >= MOST_BYTES_COUNTED then break end
  local name, known = list[i], read_group_state(list[i])
  local group = still_exists(name) and listed_group(i) or nil
  rows[#rows + 1] = describe(info, name, group, known)
  if group and needs then
    add_needs(needs, stored, info, group, known)
    if can_lose(known) and wants_audit(group, known) then to_audit[#to_audit + 1] = name end
  end
end
return record{groups = rows, to_audit = to_audit, needs = needs and json.encode(needs) or false}
