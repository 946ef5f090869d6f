-- One step of trimming a crowded topic, by the `needs` that crowd_page.lua summed up for `listed` groups.
-- The list names the groups whose losses to count. That takes their cursors as they are now, and so a
-- listing of all groups, which is made only with `audit` or when an unread entry is about to go.
--#include trim
check_format(state)
local topic, needs = read_topic(), json.decode(args.needs)

-- The sum says nothing of a group that has been created since.
if not topic.info or topic.info.groups > number('listed') then needs = {wanted = {}, slowest = needs.slowest} end

local function unread_entry_is_due()
  for _, limit in ipairs(needs.slowest and cuts_for(topic.limits) or {}) do
    local setting, first = limit[1], first_past_limit(limit[2], limit[3])
    if first and is_before(needs.slowest, first) then
      if topic.unsparing[setting] then return true end
      local spared = oldest_hold(needs, setting)
      if needs.wanted[setting] and (not spared or is_before(first, spared.id)) then return true end
    end
  end
  return false
end

local counted, lists = {}, topic.info and (flag('audit') or unread_entry_is_due())
if lists then
  local named = {}
  for _, name in ipairs(list) do named[name] = true end
  for _, row in ipairs(group_rows()) do
    if named[row[2]] and can_lose(read_group_state(row[2])) then counted[#counted + 1] = group_from(row) end
  end
end
return record(trim(topic, needs, counted, not lists and needs.slowest))
