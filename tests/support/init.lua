-- Assertions and fixtures that specs share.
local assert = require "luassert"
local raw_pairs = require "tnp.base.raw_pairs"
local tnp = require "tnp"

local support = {}

local function compare_values(expected, actual, tolerance, path)
  if type(expected) == "table" then
    assert(type(actual) == "table" and #actual == #expected, path .. " has the wrong length")
    for i = 1, #expected do
      compare_values(expected[i], actual[i], tolerance, ("%s[%d]"):format(path, i))
    end
  elseif type(expected) == "cdata" and tostring(expected):find "[iI]$" then
    compare_values({ expected.re, expected.im }, { actual.re, actual.im }, tolerance, path)
  elseif expected ~= actual and (expected == expected or actual == actual) then
    local is_close = type(expected) == "number"
      and type(actual) == "number"
      and math.abs(expected) < math.huge
      and math.abs(expected - actual) <= tolerance * math.max(1, math.abs(expected))
    assert(is_close, ("%s is %s, not %s"):format(path, tostring(actual), tostring(expected)))
  end
end

local function compare_trees(expected, actual, tolerance, path)
  if tnp.is_array(actual) then
    if tnp.is_array(expected) then
      assert.are.equal(tostring(expected.shape), tostring(actual.shape), path)
      assert.are.equal(expected.dtype.name, actual.dtype.name, path)
      expected = expected:tolist()
    end
    return compare_values(expected, actual:tolist(), tolerance, path)
  end
  if type(expected) ~= "table" then return compare_values(tnp.item(expected), actual, tolerance, path) end
  assert(type(actual) == "table", ("%s is %s, not a table"):format(path, tostring(actual)))
  for key, part in raw_pairs(expected) do
    compare_trees(part, actual[key], tolerance, ("%s[%s]"):format(path, key))
  end
  for key in raw_pairs(actual) do
    assert(type(expected[key]) ~= "nil", ("%s[%s] is not expected"):format(path, key))
  end
end

-- `actual` is an array, a Lua value or a tree of them. Where `expected` holds an array rather than
-- nested lists, the shape and type must match too. NaN equals NaN.
function support.same(expected, actual) compare_trees(expected, actual, 0, "result") end

-- As `same`, to within `tolerance` (1e-12 by default), which is relative above 1 and absolute below.
function support.close(expected, actual, tolerance)
  compare_trees(expected, actual, tolerance or 1e-12, "result")
end

-- Asserts that `fn(...)` raises an error that holds this plain text, and returns the message.
function support.raises(text, fn, ...)
  local ok, message = pcall(fn, ...)
  assert(not ok, "expected an error with: " .. text)
  assert(tostring(message):find(text, 1, true), ("expected %q in: %s"):format(text, tostring(message)))
  return message
end

-- The first GPU, or nil.
function support.gpu() return tnp.list_logical_devices("GPU")[1] end

-- Repeatable values in [-1, 1) that do not come from the code under test.
function support.noise(shape, seed, dtype)
  local count, list = 1, {}
  for _, length in ipairs(shape) do
    count = count * length
  end
  for i = 1, count do
    list[i] = math.sin(i * 12.9898 + (seed or 0) * 78.233) * 43758.5453 % 1 * 2 - 1
  end
  return tnp.array(list, dtype):reshape(shape):copy()
end

-- The kilobytes of Lua garbage that `run` makes: the least of several tries, since LuaJIT's own traces
-- are on the Lua heap too, and any one try may add some.
function support.garbage_of(run, tries)
  local least = math.huge
  collectgarbage "stop"
  for _ = 1, tries do
    local kilobytes = collectgarbage "count"
    run()
    least = math.min(least, collectgarbage "count" - kilobytes)
  end
  collectgarbage "restart"
  return least
end

return support
