-- For recreating a vanished group, whose pending list is gone and whose index is not.
--#include member

-- Lists the indexed entries in `retries`, from where they are restored, and drops the index. A front
-- that was not waiting is with a member, which gets a lease to say so. Returns how many were left out.
local function dissolve_lines()
  local found, line = call('ZRANGEBYLEX', lines, '[k', '+', 'LIMIT', 0, 30 * BATCH), nil
  for _, each in ipairs(found) do
    call('ZADD', retries, 'NX', line_in(each) == line and 0 or now + number('lease'), id_in(each))
    line = line_in(each)
  end
  local left_out = call('ZCARD', lines) / 2 - #found
  call('UNLINK', lines)
  return left_out
end
