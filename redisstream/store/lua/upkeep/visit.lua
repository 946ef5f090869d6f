-- What the first steps of a janitor's turn and of a survey share. A topic with few groups is dealt with
-- in that one step. A crowded one needs more: store/crowd.h.
--#include trim

-- The groups, or nil if there are too many for one step.
local function few_groups(info)
  if info and info.groups > MOST_GROUPS then return nil end
  return info and info.groups > 0 and groups() or {}
end

local function trim_for_all(topic, listed)
  local needs, counted = new_needs(topic.limits, topic.unsparing), {}
  for _, group in ipairs(listed) do
    local known = read_group_state(group.name)
    add_needs(needs, topic.stored, topic.info, group, known)
    if can_lose(known) then counted[#counted + 1] = group end
  end
  local step = trim(topic, needs, counted)
  if step.expired > 0 then topic.info = stream_info() end
  return record(step)
end

-- The empty sum with which a crowded topic's further steps start.
local function first_needs(topic) return json.encode(new_needs(topic.limits, topic.unsparing)) end

-- A text that changes whenever an entry is added or removed.
local function contents(info) return info and info.length .. ' ' .. info.last or '' end
