-- Run scripts/linters/lua.py, which gives luacheck each script with the files that it includes.
std = 'lua51'
local of_redis = {'call', 'pcall', 'error_reply', 'sha1hex', 'acl_check_cmd', 'set_repl', 'REPL_NONE', 'REPL_ALL'}
read_globals = {'KEYS', 'ARGV', 'cjson', redis = {fields = of_redis}}
not_globals = {'debug', 'dofile', 'io', 'loadfile', 'module', 'os', 'package', 'print', 'require'} -- Redis has none.
max_line_length = 120
ignore = {'43.'} -- A function may reuse a name from the top level of another file.
