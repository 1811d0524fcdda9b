local ffi = require "ffi"
local raises = require("tests.support").raises
local tnp = require "tnp"

ffi.cdef [[
typedef struct DLManagedTensor {
  void *data;
  int32_t device_type, device_id, ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
  void *manager_ctx;
  void (*deleter)(struct DLManagedTensor *);
} DLManagedTensor;

typedef struct DLManagedTensorVersioned {
  uint32_t major, minor;
  void *manager_ctx;
  void (*deleter)(struct DLManagedTensorVersioned *);
  uint64_t flags;
  void *data;
} DLManagedTensorVersioned;
]]

local function collect()
  for _ = 1, 5 do
    collectgarbage()
  end
end

local function one_to(count)
  local floats = ffi.new("float[?]", count)
  for i = 1, count do
    floats[i - 1] = i
  end
  return floats
end

describe("from_pointer", function()
  it("shares memory in both directions", function()
    local floats = one_to(6)
    local x = tnp.from_pointer(ffi.cast("float *", floats), { 2, 3 }, "float32")
    floats[0] = 10
    x[2]:assign_add(100)
    assert.same({ { 10, 2, 3 }, { 104, 105, 106 } }, x:tolist())
    assert.equal(106, floats[5])
    assert.is_true(x:data() == floats)
  end)

  it("takes strides in bytes, of either sign", function()
    local floats = one_to(6)
    local x = tnp.from_pointer(floats + 2, { 3, 2 }, "float32", { strides = { -4, 12 }, owner = floats })
    assert.same({ { 3, 6 }, { 2, 5 }, { 1, 4 } }, x:tolist())
  end)

  it("keeps the owner alive for as long as a view is", function()
    local alive = setmetatable({}, { __mode = "v" })
    local function make_view()
      local floats = one_to(6)
      alive.owner = floats
      return tnp.from_pointer(floats + 0, { 2, 3 }, "float32", { owner = floats }).T[2]
    end
    local holder = { view = tnp.scope(make_view) }
    collect()
    assert.is_not_nil(alive.owner)
    assert.same({ 2, 5 }, holder.view:tolist())
    holder.view = nil
    collect()
    assert.is_nil(alive.owner)
  end)

  it("keeps read-only memory as it is, through views too", function()
    local floats = one_to(2)
    for _, x in ipairs {
      tnp.from_pointer(floats, 2, "float32", { readonly = true }),
      tnp.from_pointer(ffi.cast("const float *", floats), 2, "float32"),
      tnp.from_pointer(floats, 2, "float32", { strides = { 0 } }),
    } do
      raises("read-only", function() x[1] = 0 end)
      raises("read-only", function() x["1:2"]:assign(0) end)
    end
    assert.equal(1, floats[0])
  end)

  it("sees that two arrays over one block overlap", function()
    local floats = one_to(5)
    tnp.from_pointer(floats + 1, 4, "float32"):assign_add(tnp.from_pointer(floats, 4, "float32"))
    assert.same({ 1, 3, 5, 7, 9 }, tnp.from_pointer(floats, 5, "float32"):tolist())
  end)

  it("refuses what cannot be an array", function()
    local floats, wrap = one_to(6), tnp.from_pointer
    raises("needs 28 bytes, but the FFI array has 24", wrap, floats, 7, "float32")
    raises("before the start", wrap, floats, 2, "float32", { strides = { -4 } })
    raises("not multiples of the 4 bytes", wrap, floats, 2, "float32", { strides = { 6 } })
    raises("needs 1 strides, not 2", wrap, floats, 2, "float32", { strides = { 4, 4 } })
    raises("not aligned", wrap, ffi.cast("char *", floats) + 1, 2, "float32")
    raises("NULL", wrap, ffi.new "float *", 2, "float32")
    raises("tnp.frombuffer", wrap, "abcd", 1, "float32")
    raises("not the object", wrap, io.stdout, 1, "float32")
    for _, value in ipairs { 4096, ffi.new("uintptr_t", 4096), true, tnp.zeros(2) } do
      raises("expected an FFI pointer", wrap, value, 1, "float32")
    end
  end)
end)

describe("DLPack", function()
  local floats, shape = one_to(7), ffi.new("int64_t[2]", 2, 3)
  local foreign, deletions = ffi.new "DLManagedTensor[1]", 0
  local deleter = ffi.cast("void (*)(DLManagedTensor *)", function() deletions = deletions + 1 end)

  before_each(function()
    deletions = 0
    local tensor = foreign[0]
    tensor.data, tensor.byte_offset, tensor.device_type = floats, 4, 1
    tensor.code, tensor.bits, tensor.lanes = 2, 32, 1
    tensor.ndim, tensor.shape, tensor.deleter = 2, shape, deleter
  end)

  it("calls an imported tensor's deleter once, after the last view", function()
    local x = tnp.from_dlpack(foreign + 0)
    local row = x[2]
    x:free()
    assert.equal(0, deletions)
    assert.same({ 5, 6, 7 }, row:tolist())
    row:free()
    collect()
    assert.equal(1, deletions)
  end)

  it("can call a deleter written in Lua from a loop that has been compiled", function()
    for i = 1, 2000 do
      (i > 1000 and tnp.from_dlpack(foreign + 0) or tnp.zeros(2000)):free()
    end
    assert.equal(1000, deletions)
  end)

  it("leaves a refused tensor with its owner", function()
    foreign[0].code = 4
    raises("no type for DLPack's code 4 with 32 bits", tnp.from_dlpack, foreign + 0)
    foreign[0].code, foreign[0].device_type = 2, 2
    raises("move it to the CPU", tnp.from_dlpack, foreign + 0)
    raises("NULL", tnp.from_dlpack, ffi.new "void *")
    collect()
    assert.equal(0, deletions)
  end)

  it("keeps exported memory alive until the deleter runs, and no longer", function()
    for _, length in ipairs { 3, 10000 } do
      collect()
      local live_bytes, alive = tnp.stats().live_bytes, setmetatable({}, { __mode = "v" })
      local tensor = tnp.scope(function()
        alive.array = tnp.arange(length) * 2
        return alive.array["::-1"]:to_dlpack()
      end)
      collect()
      assert.same({ length, -1 }, { tonumber(tensor.shape[0]), tonumber(tensor.strides[0]) })
      assert.equal(2 * (length - 2), tonumber(ffi.cast("int64_t *", tensor.data)[-1]))
      tensor:deleter()
      collect()
      assert.is_nil(alive.array)
      assert.equal(live_bytes, tnp.stats().live_bytes)
    end
  end)

  it("goes on sharing a small array with its views, its programs and its tape", function()
    local x = tnp.zeros { 2, 2 }
    local row, column = x[1], x.T[2]
    local increase = tnp.compile(function() x:assign_add(1) end)
    increase()
    local lent = tnp.from_dlpack(column:to_dlpack())
    increase()
    lent[1] = 7
    assert.same({ { 2, 7 }, { 2, 2 } }, x:tolist())
    assert.same({ 2, 7 }, row:tolist())
    x:free()
    row[2] = 8
    assert.same({ 8, 2 }, lent:tolist())
    assert.equal(8, tnp.from_dlpack(row:to_dlpack())[2])

    local gradient = tnp.grad(function(y)
      local square = y * y
      y:to_dlpack():deleter()
      return square:sum()
    end)
    assert.same({ 6 }, gradient(tnp.array({ 3 }, "float64")):tolist())
  end)

  it("lends memory that the user keeps, and copies what Lua owns", function()
    local IS_COPIED = 2
    local trusted = tnp.from_pointer(floats + 0, 7, "float32"):to_dlpack { versioned = true }
    assert.is_true(trusted.data == floats and trusted.flags == 0)
    trusted:deleter()
    local owned = tnp.from_pointer(floats, 7, "float32")["2:3"]:to_dlpack { versioned = true }
    assert.is_true(owned.flags == IS_COPIED)
    assert.same({ 2, 3 }, tnp.from_dlpack(owned, { versioned = true }):tolist())
  end)

  it("carries a read-only array in a versioned tensor", function()
    local tensor = tnp.broadcast_to(tnp.arange(2), { 1, 2 }):to_dlpack { versioned = true }
    assert.same({ 1, 1 }, { tensor.major, tonumber(tensor.flags) })
    local x = tnp.from_dlpack(tensor, { versioned = true })
    assert.same({ { 0, 1 } }, x:tolist())
    raises("read-only", function() x[1] = 5 end)
  end)

  it("tells the two kinds of tensor apart, and refuses a later major version", function()
    local versioned = tnp.zeros(2):to_dlpack { versioned = true }
    raises("pass { versioned = true }", tnp.from_dlpack, versioned)
    raises("leave out `versioned`", tnp.from_dlpack, foreign + 0, { versioned = true })
    versioned.major = 2
    raises("version 1 of DLPack, not 2", tnp.from_dlpack, versioned, { versioned = true })
    versioned:deleter()
  end)

  it("refuses to export what must not be written, or is gone", function()
    local freed = tnp.zeros(2)
    freed:free()
    raises("read-only", tnp.to_dlpack, tnp.broadcast_to(tnp.zeros(2), { 2, 2 }))
    raises("freed", tnp.to_dlpack, freed)
  end)
end)

describe("share", function()
  it("gives a token for the same memory, whatever the size and layout", function()
    for _, length in ipairs { 1, 4, 10000 } do
      local x = tnp.zeros({ length, 2 }, "int16")
      local received = tnp.from_shared(x.T[2]:share())
      received[1] = 5
      assert.same({ 0, 5 }, x[1]:tolist())
      assert.equal(length, #received)
    end
    assert.same({ 0, 3 }, { unpack(tnp.from_shared(tnp.zeros({ 0, 3 }):share()).shape) })
    raises("read-only", function() tnp.from_shared(tnp.broadcast_to(1, 3):share()):assign(2) end)
  end)

  it("keeps many tokens apart, and frees each array with its receiver", function()
    collect()
    local live_bytes, tokens = tnp.stats().live_bytes, {}
    for i = 1, 100 do
      tokens[i] = tnp.full(2, i):share()
    end
    for i = 100, 1, -1 do
      assert.equal(i, tnp.from_shared(tokens[i])[2])
    end
    collect()
    assert.equal(live_bytes, tnp.stats().live_bytes)
  end)

  it("refuses a token that is used or made up", function()
    local used = tnp.ones(2):share()
    tnp.from_shared(used)
    local token = tnp.ones(2):share() -- It takes the place of the used one.
    raises("used already", tnp.from_shared, used)
    for place = 5, #token do
      local digit = token:sub(place, place) == "0" and "1" or "0"
      raises("x:share()", tnp.from_shared, token:sub(1, place - 1) .. digit .. token:sub(place + 1))
    end
    for _, value in ipairs { "", token .. "0", 1, true, tnp.ones(2) } do
      raises("expected a token", tnp.from_shared, value)
    end
    assert.same({ 1, 1 }, tnp.from_shared(token):tolist())
  end)

  it("refuses what has no values on the CPU, or would be replayed", function()
    local freed, gpu = tnp.zeros(2), require("tests.support").gpu()
    freed:free()
    raises("freed", tnp.share, freed)
    raises("outside compile", tnp.compile(function() tnp.share(tnp.ones(2)) end))
    if gpu then raises('x:to("CPU")', tnp.share, tnp.ones(2):to(gpu)) end
  end)
end)
