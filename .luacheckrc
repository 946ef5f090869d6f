-- Run scripts/linters/lua.py, which gives luacheck each script with the files that it includes.
std = 'lua51'
read_globals = {'KEYS', 'ARGV', 'cjson', redis = {fields = {'call', 'pcall', 'error_reply', 'sha1hex'}}}
not_globals = {'debug', 'dofile', 'io', 'loadfile', 'module', 'os', 'package', 'print', 'require'} -- Redis has none.
max_line_length = 120
ignore = {'43.'} -- A function may reuse a name from the top level of another file.
