-- Appends those messages that are no duplicates. For each, the list holds: its `seen` key's place,
-- and its data, metadata and origin.
--#include once
local stream = KEYS[1]
for i = 1, #list, 4 do
  if is_new(list[i]) then
    local entry = {'data', list[i + 1]}
    if list[i + 2] ~= '' then entry[3], entry[4] = 'metadata', list[i + 2] end
    if list[i + 3] ~= '' then entry[#entry + 1], entry[#entry + 2] = 'origin', list[i + 3] end
    if args.trim_rule then
      call('XADD', stream, args.trim_rule, '~', args.trim_threshold, '*', unpack(entry))
    else
      call('XADD', stream, '*', unpack(entry))
    end
    remember(list[i])
  end
end
write_receipt(1)
return record{duplicates = duplicates}
