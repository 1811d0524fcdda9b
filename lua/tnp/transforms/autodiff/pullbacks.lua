-- Helpers for recording one call of a function and differentiating it. Every derivative but the tape's starts here.
local Recording = require "tnp.transforms.autodiff.recording"
local backward = require "tnp.transforms.autodiff.backward"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"

local pullbacks = {}

---Watches a new view of `x`. Other uses of `x`, as another argument or an upvalue, stay constant.
---@param recording tnp.Recording
---@param x tnp.Array
---@return tnp.Array
function pullbacks.watch_afresh(recording, x)
  local view = ops.reshape(x, shapes.of(x))
  recording:watch(view)
  return view
end

---@param x tnp.Array
---@param arrays tnp.Tree that it is in
---@param name string of that tree
function pullbacks.check_inexact(x, arrays, name)
  if dtypes.of(x).inexact then return end
  errors.raise("%s has no gradient; convert %s with astype", dtypes.of(x), tree.path_of(x, arrays, name))
end

---A user's gradient or tangent for `x`, with the type of `x`.
---@param value any
---@param x tnp.Array
---@param what string
---@return tnp.Array
function pullbacks.checked(value, x, what)
  local array = convert.asarray(value, dtypes.of(x))
  if type(value) == "number" then return ops.stretch(array, shapes.of(x)) end
  if not shapes.match(array, x) then
    errors.raise("%s has shape %s, but must have %s", what, shapes.text_of(array), shapes.text_of(x))
  end
  return array
end

---@param value tnp.Tree
---@param given any
---@param path string
---@param list (tnp.Array|false)[]
local function collect_matching(value, given, path, list)
  if #tree.leaves(value) == 0 then return end
  if type(given) == "nil" then errors.raise("%s is missing", path) end
  if storage.is_array(value) then
    list[#list + 1] = dtypes.of(value).inexact and pullbacks.checked(given, value, path)
    return
  end
  tree.check_within(value, given, path)
  for _, key in ipairs(tree.keys(value)) do
    collect_matching(value[key], rawget(given, key), tree.path_to(path, key), list)
  end
end

---A user's gradient or tangent for each array of a tree, or false where it has none. Other values need none.
---@param arrays tnp.Tree
---@param given tnp.Tree
---@param what string
---@return (tnp.Array|false)[]
function pullbacks.matching(arrays, given, what)
  local list = {}
  collect_matching(arrays, given, what, list)
  return list
end

---Pulls gradients back through a function from a list of arrays to a list of arrays.
---@param fn fun(inputs: tnp.Array[]): tnp.Array[]
---@param inputs tnp.Array[]
---@param wanted any[] marks the inputs to differentiate by
---@param seeds (tnp.Array|false)[] for each result
---@return tnp.Array[] gradients of the wanted inputs only
function pullbacks.through(fn, inputs, wanted, seeds)
  local recording, arguments, sources = Recording.new(), {}, {}
  for i, input in ipairs(inputs) do
    arguments[i] = wanted[i] and pullbacks.watch_afresh(recording, input) or input
    sources[#sources + 1] = wanted[i] and arguments[i] or nil
  end
  return backward(recording, recording:record(fn, arguments), seeds, sources, true)
end

---Expands a list of the wanted inputs' gradients into one that is indexed by input, with nil for the others.
---@param gradients tnp.Array[]
---@param wanted any[]
---@param count integer of inputs
---@return (tnp.Array?)[]
function pullbacks.spread(gradients, wanted, count)
  local spread, taken = {}, 0
  for i = 1, count do
    if wanted[i] then
      taken = taken + 1
      spread[i] = gradients[taken]
    end
  end
  return spread
end

return pullbacks
