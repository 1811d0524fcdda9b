std = "luajit"
max_line_length = 110
self = false

files["tests"] = { std = "+busted" }
files["examples/love"] = { std = "+love" }
