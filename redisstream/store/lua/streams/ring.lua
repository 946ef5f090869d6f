-- Ends the blocked XREAD that lists this key. The key belongs to one watch list, and goes by itself.
local bell = KEYS[1]
call('PEXPIRE', bell, 2000) -- A full Redis allows this, and then the script's other writes too.
redis.pcall('XADD', bell, 'MAXLEN', 1, args.id, 'ring', 1) -- It fails if a later ring has overtaken this one.
call('PEXPIRE', bell, 2000)
return record{}
