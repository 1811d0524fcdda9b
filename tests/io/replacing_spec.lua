local lib = require "tnp.base.ffi"
local support = require "tests.io.support"
local tnp = require "tnp"

local shell = support.shell

describe("replacing a file", function()
  local folder, path
  before_each(function()
    folder = support.new_folder()
    path = support.write(folder .. "/saved", "old")
  end)
  after_each(function() support.remove_folder(folder) end)

  local function assert_untouched()
    assert.equal("old", support.read(path))
    assert.equal("saved", shell("ls -A " .. folder))
  end

  ---Saves 800 kB in a process that may write only a few.
  local function save_with_little_room(saver, preamble)
    local script = [[
      local tnp, values = require "tnp", {}
      for i = 1, 1e5 do values[i] = math.sin(i) end
      print(pcall(tnp.%s, "%s", %s))]]
    local argument = (saver == "save" or saver == "savetxt") and "values" or "{ x = values }"
    local command = "exec 2>&1; ulimit -c 0; ulimit -f 16; %s luajit -e '%s'"
    return shell(command:format(preamble, script:format(saver, path, argument)))
  end

  for _, saver in ipairs { "save", "savez", "savez_compressed", "save_safetensors", "savetxt" } do
    it("loses nothing when " .. saver .. " runs out of room", function()
      assert.matches("^false.*File too large", save_with_little_room(saver, "trap '' XFSZ;"))
      assert_untouched()
    end)
  end

  it("loses nothing when the process is killed midway", function()
    assert.not_matches("true", save_with_little_room("savez", ""))
    assert.matches("%.tnp%-.*%.tmp", shell("ls -A " .. folder))
    assert.equal("old", support.read(path))
  end)

  it("loses nothing when a value cannot be written", function()
    support.assert_refused("not an integer", tnp.savetxt, path, { 1, math.huge }, "%d")
    assert_untouched()
  end)

  it("loses and leaks nothing when any allocation fails", function()
    local named = { x = tnp.array({ { 1, 2 }, { 3, 4 } }).T }
    local function round_trips()
      tnp.savez_compressed(path, named)
      tnp.load(path)
      tnp.save_safetensors(path, named)
      tnp.load(path)
      tnp.loadtxt(support.fixture_path "table.csv.gz")
      tnp.loadtxt(support.fixture_path "utf16.csv", { encoding = "UTF-16" })
    end
    round_trips()
    collectgarbage()
    local blocks = lib.tnp_read_counter(lib.TNP_HOST_BLOCKS)
    for spared = 0, math.huge do
      lib.tnp_fail_allocations(spared, 1000)
      local ok, message = pcall(round_trips)
      if lib.tnp_fail_allocations(0, 0) == 0 then break end
      assert.is_truthy(ok or message:find "out of memory", message)
      assert.same({ { 1, 3 }, { 2, 4 } }, tnp.load(path).x:tolist())
    end
    collectgarbage()
    assert.equal(blocks, lib.tnp_read_counter(lib.TNP_HOST_BLOCKS))
    assert.equal("saved", shell("ls -A " .. folder))
  end)

  it("keeps its permissions", function()
    shell("chmod 640 " .. path)
    tnp.save(path, { 1 })
    assert.matches("^%-rw%-r%-%-%-%-%-", shell("ls -l " .. path))
  end)

  it("writes through a link, even to a file that is not there yet", function()
    shell(("cd %s && ln -s saved link && ln -s new dangling"):format(folder))
    tnp.save(folder .. "/link", { 1 })
    tnp.save(folder .. "/dangling", { 2 })
    assert.same({ 1, 2 }, { tnp.load(path):item(), tnp.load(folder .. "/new"):item() })
    assert.equal("saved", shell("readlink " .. folder .. "/link"))
  end)

  it("writes straight into a pipe", function()
    local script = [[require("tnp").savetxt("/dev/stdout", { { 1, 2 } }, "%d")]]
    assert.equal("1 2", shell(("luajit -e '%s'"):format(script)))
  end)

  it("writes to a redirected standard output in its turn", function()
    local script = [[io.write "a " require("tnp").savetxt("%s", { 1 }, "%%d") print "b"]]
    for _, name in ipairs { "/dev/stdout", "/dev/fd/1" } do
      support.write(path, "old ")
      shell(("luajit -e '%s' >>%s"):format(script:format(name), path))
      assert.equal("old a 1\nb\n", support.read(path))
      shell(("luajit -e '%s' >%s"):format(script:format(name), path))
      assert.equal("a 1\nb\n", support.read(path))
    end
  end)

  it("writes an .npz to a standard output only if that can seek", function()
    local command = [[luajit -e 'require("tnp").savez("/dev/stdout", { x = 1 })' 2>&1 %s]] .. path
    assert.matches("cannot be piped or appended", shell(command:format ">>"))
    assert_untouched()
    shell(command:format ">")
    assert.equal(1, tnp.load(path).x:item())
  end)

  it("reports a missing folder, and will not replace one", function()
    support.assert_refused("No such file", tnp.save, folder .. "/absent/x.npy", { 1 })
    support.assert_refused("Is a directory", tnp.save, folder, { 1 })
    assert_untouched()
  end)
end)
