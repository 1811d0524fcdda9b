-- Runs the example in the comment of each public function, and compares what it prints with its `-->` lines.
--
--   ./dev run docs/run_examples.lua          fails if any differs
--   ./dev run docs/run_examples.lua --fill   writes the real outputs into the comments
--
-- Examples that use a GPU are skipped where there is none; TNP_SOFTWARE_GPU=1 counts lavapipe as one.
local ffi = require "ffi"
local mpirun = require "tests.distributed.mpirun"
local read_entries = require "tnp.help.entries"
local tnp = require "tnp"

ffi.cdef [[
  int chdir(const char *path);
  char *mkdtemp(char *template);
]]

local LINE_WIDTH, INDENT = 110, "---    "
local ROOT = assert(package.searchpath("tnp", package.path)):match "^(.*)/lua/tnp/init%.lua$"

local options = table.concat(arg, " ")
local fills, own_job = options:find "%-%-fill", tonumber(options:match "%-%-job=(%d+)")

local function without_outputs(example)
  local code = {}
  for _, line in ipairs(example) do
    if not line:find "^%-%->" then table.insert(code, (line:gsub(" %-%->.*", ""))) end
  end
  return code
end

-- The line that the example's own chunk has reached, whichever function is running now.
local function current_line(chunk)
  local level = 2
  while debug.getinfo(level, "f").func ~= chunk do
    level = level + 1
  end
  return debug.getinfo(level, "l").currentline
end

-- Runs the code, and returns the lines that each of its lines printed.
local function run(name, code)
  local environment = setmetatable({ tnp = tnp }, { __index = _G })
  local chunk = assert(load(table.concat(code, "\n"), "=" .. name, "t", environment))
  local printed, real_print = {}, print
  _G.print = function(...)
    local number, texts = current_line(chunk), {}
    for i = 1, select("#", ...) do
      texts[i] = tostring((select(i, ...)))
    end
    printed[number] = printed[number] or {}
    for line in table.concat(texts, "  "):gsub("\n?$", "\n", 1):gmatch "(.-) *\n" do
      table.insert(printed[number], line)
    end
  end
  local ok, problem = pcall(chunk)
  _G.print = real_print
  if not ok then error(problem, 0) end
  return printed
end

-- An output of one line goes beside its code if it fits, and any other beneath.
local function with_outputs(code, printed)
  local example = {}
  for number, line in ipairs(code) do
    local output = printed[number] or {}
    if #output == 1 and #(INDENT .. line .. " --> " .. output[1]) <= LINE_WIDTH then
      table.insert(example, line .. " --> " .. output[1])
    else
      table.insert(example, line)
      for _, text in ipairs(output) do
        table.insert(example, text == "" and "-->" or "--> " .. text)
      end
    end
  end
  return example
end

local function as_comment(example) return "---\n" .. INDENT .. table.concat(example, "\n" .. INDENT) .. "\n" end

-- A second name for a function may borrow its example, and then has no comment to rewrite.
local function rewrite(entry, example)
  local path = ROOT .. "/lua/tnp/" .. entry.path
  local file = assert(io.open(path))
  local source = file:read "*a"
  file:close()
  local first, last = source:find(as_comment(entry.example), 1, true)
  if not first then return end
  file = assert(io.open(path, "w"))
  assert(file:write(source:sub(1, first - 1), as_comment(example), source:sub(last + 1)))
  assert(file:close())
end

local function words_of(example) return (table.concat(example, " "):gsub(" +", " ")) end

-- Returns what is wrong with the entry's example, if anything.
local function check(entry, is_reporter)
  local code = without_outputs(entry.example)
  local ok, printed = pcall(run, entry.name, code)
  if not ok then return printed end
  if not is_reporter then return nil end
  local example = with_outputs(code, printed)
  if words_of(example) == words_of(entry.example) then return nil end
  if fills then return rewrite(entry, example) end
  return "the real outputs are\n" .. table.concat(example, "\n")
end

local function can_run(entry)
  local uses_gpu = words_of(entry.example):find '"GPU'
  if not uses_gpu or own_job or os.getenv "TNP_REQUIRE_GPU" == "1" then return true end
  return #tnp.list_physical_devices "GPU" > 0
end

local function all_are_right(entries, is_reporter)
  local is_right = true
  for _, entry in ipairs(entries) do
    local problem = check(entry, is_reporter)
    if problem then print(("%s: %s"):format(entry.name, problem)) end
    is_right = is_right and not problem
  end
  return is_right
end

-- Examples save files under short names.
local function all_are_right_in_a_new_folder(entries)
  local template = (os.getenv "TMPDIR" or "/tmp") .. "/tnp-examples-XXXXXX"
  local folder = ffi.new("char[?]", #template + 1, template)
  assert(ffi.C.mkdtemp(folder) ~= nil and ffi.C.chdir(folder) == 0, "cannot make a temporary folder")
  local is_right = all_are_right(entries, true)
  ffi.C.chdir(ROOT)
  os.execute(("rm -r '%s'"):format(ffi.string(folder)))
  return is_right
end

-- The examples of tnp.distributed need two processes, so they run in jobs, for which this script starts
-- itself again under mpirun. A rank can serve only once, so an example that serves has a job to itself.
local alone, jobs = {}, { {} }
for _, entry in ipairs(read_entries()) do
  if not can_run(entry) then
    print(entry.name .. ": skipped, for want of a GPU")
  elseif not entry.path:find "^distributed/" then
    table.insert(alone, entry)
  elseif words_of(entry.example):find ":serve%(" then
    table.insert(jobs, { entry })
  else
    table.insert(jobs[1], entry)
  end
end

if own_job then os.exit(all_are_right(jobs[own_job], tnp.distributed.init().rank == 1), true) end

local is_right = all_are_right_in_a_new_folder(alone)
for number in ipairs(jobs) do
  local status, output = mpirun.run(2, ("docs/run_examples.lua --job=%d %s"):format(number, options))
  io.write(output)
  is_right = is_right and status == 0
end
os.exit(is_right, true)
