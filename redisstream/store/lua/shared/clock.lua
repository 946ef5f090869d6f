-- Redis's time when the script started. `now` is in milliseconds.
local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
