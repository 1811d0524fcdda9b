std = "luajit"
max_line_length = 120 -- StyLua aims at 110, and may overshoot by a closing `end`.
self = false

files["tests"] = { std = "+busted" }
files["examples/love"] = { std = "+love" }
files["tests/embedding/love"] = { globals = { "love" } }
