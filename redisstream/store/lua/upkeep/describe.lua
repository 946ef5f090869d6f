-- One group's figures.
--#include topic

-- Finding an entry's ID copies the entry, so groups with one cursor share that, and the bytes are added up.
local next_ids, bytes_read = {}, 0
local function oldest_unread(info, cursor)
  if is_before(cursor, info.first) then return info.first end
  if next_ids[cursor] == nil then
    local entry = call('XRANGE', stream, '(' .. cursor, '+', 'COUNT', 1)[1]
    next_ids[cursor], bytes_read = entry and entry[1] or false, bytes_read + (entry and entry_bytes(entry) or 0)
  end
  return next_ids[cursor]
end

-- `group` is one of groups(), or nil if only `known`, our record of it, is left.
-- `lag` is false if Redis gives none and the entries must be counted (walk.lua).
local function describe(info, name, group, known)
  local loss, skip = read_loss(name), last_skip(name)
  local row = {
    name = name, exists = group ~= nil, policy = false, ends = 0, threshold = 0, members = 0, foreign = false,
    cursor = '0-0', pending = 0, lag = 0, oldest_age = 0,
    lost = loss.total, lost_at = loss.at, last_skip = skip and record(skip) or false,
  }
  if known then row.policy, row.ends, row.threshold = known.policy, known.ends, known.threshold end
  if not group then return record(row) end
  for _, consumer in ipairs(group.consumers > 0 and consumers(name) or {}) do
    if not is_own(consumer.name) then
      row.foreign = true
    elseif consumer.name ~= WAITING and known and known.ends > now then
      row.members = row.members + 1
    end
  end
  row.cursor, row.pending = group.cursor, group.pending
  -- The next member of an unused live group skips these entries, so only Redis's own count is shown.
  local unused = known and not known.durable and known.ends <= now and not row.foreign
  if group.cursor ~= info.last and (group.lag or not unused) then
    row.lag = (group.lag or not is_inside(info, group.cursor)) and unread(info, group) or false
  end
  local oldest = group.pending > 0 and call('XPENDING', stream, name)[2] or
      row.lag ~= 0 and oldest_unread(info, group.cursor)
  if oldest then row.oldest_age = math.max(now - id_millis(oldest), 0) end
  return record(row)
end
