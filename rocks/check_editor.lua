-- Checks that the Lua language server understands an installed tnp, given only the setting that the manual
-- names. It writes a user's project into ./project, and has the server check it.
--
--   luajit check_editor.lua FOLDER_THAT_HOLDS_TNP
local entries = require "tnp.help.entries"()

local OBJECTS = {
  x = "tnp.zeros(1)",
  compiled = "tnp.compile(print)",
  optimizer = "tnp.optim.sgd({})",
  tape = "tnp.GradientTape()",
  world = "tnp.distributed.init()",
}

local function write(name, lines)
  local file = assert(io.open("project/" .. name, "w"))
  assert(file:write(table.concat(lines, "\n"), "\n"))
  assert(file:close())
end

-- The reference's examples are right, so they must draw no warning.
local examples = { 'local tnp = require "tnp"' }
for _, entry in ipairs(entries) do
  table.insert(examples, ("do\n%s\nend"):format(table.concat(entry.example, "\n")))
end

-- An unknown name draws no warning either. So each function is also passed where a number is wanted, and
-- the server must object, which it can only if it knows the name.
local mistakes = { 'local tnp = require "tnp"' }
local function add_mistake(owner, name)
  table.insert(mistakes, ("print(math.abs(%s[%q]))"):format(owner, name))
end
for _, entry in ipairs(entries) do
  local owner, name = entry.name:match "^(.*)[.:](.*)$"
  add_mistake(OBJECTS[owner] or owner, name)
  if entry.is_method then add_mistake(OBJECTS.x, name) end
end

os.execute "mkdir -p project"
write(".luarc.json", { ('{ "runtime.version": "LuaJIT", "workspace.library": [%q] }'):format(arg[1]) })
write("examples.lua", examples)
write("mistakes.lua", mistakes)

local server = assert(io.popen "lua-language-server --check project --logpath log --metapath log/meta 2>&1")
local report = server:read("*a"):gsub("\27%[[%d;]*m", "")
server:close()

-- The server repeats its findings as it goes.
local problems, is_caught, is_listed = {}, {}, {}
for finding, file, line, message in report:gmatch "((%w+%.lua):(%d+):%d+ ([^\n]*))" do
  if file == "mistakes.lua" and message:find "Cannot assign `fun" then
    is_caught[tonumber(line)] = true
  elseif not is_listed[finding] then
    table.insert(problems, "project/" .. finding)
    is_listed[finding] = true
  end
end
for line = 2, #mistakes do
  if not is_caught[line] then table.insert(problems, "no objection to " .. mistakes[line]) end
end
assert(#problems == 0, "\n" .. table.concat(problems, "\n"))
print(("the language server knows %d names, and accepts %d examples"):format(#mistakes - 1, #entries))
