-- A subscribing instance's turn as the janitor of a stream, if the lease is its own or free.
--#include visit
--#include role_lease
check_format(state)
if not hold_lease(state, 'janitor') then return record{held = false} end
local topic = read_topic()
note_cost(topic.info)
local listed = few_groups(topic.info)
local result = {held = true, now = now, needs = not listed and first_needs(topic)}
result.trim = listed and trim_for_all(topic, listed) or false
result.trim_due, result.contents = trim_due(topic.stored, topic.limits, topic.info), contents(topic.info)
return record(result)
