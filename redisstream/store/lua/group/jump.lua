-- Moves a live group's cursor to the stream's tail, for `maxLagAction: jump`. Says where that is.
--#include reading
local info, known = stream_info(), read_group_state(group)
if not (info and known and is_up_to_date()) then return refusal() end
result.tail, result.lagged, result.lagged_id = '0-0', 0, false
if known.durable then return reply() end

list_trimmed()
local found = find_group(group)
if not found then return refusal() end
audit(info, found)
local behind = unread(info, find_group(group))
if is_before(found.cursor, info.last) then place_group(group, true, info.last) end
result.tail, result.lagged, result.lagged_id = info.last, behind, found.cursor
local gaps = behind > 0 and read_gaps()
if gaps then add_gap(gaps, found.cursor, info.last, behind) end
return reply()
