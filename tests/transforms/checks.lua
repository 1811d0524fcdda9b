-- The laws that every transform must keep, for a function of two float64 arrays of one shape.
local support = require "tests.support"
local tnp = require "tnp"

local checks = {}

local BOTH = { argnums = { 1, 2 } }
local STEP = 1e-6

-- The central difference of `fn` along a direction.
local function difference(fn, x, y, dx, dy)
  return (fn(x + STEP * dx, y + STEP * dy) - fn(x - STEP * dx, y - STEP * dy)) / (2 * STEP)
end

-- Each maps a function to one of the same form, in two ways that must agree: with a transform, and
-- plainly. A derivative has no plain form but a difference, so it keeps the transform on both sides.
checks.TRANSFORMS = {
  compile = { tnp.compile, function(fn) return fn end },
  vmap = {
    function(fn)
      return function(x, y) return tnp.vmap(fn)(tnp.stack { x, y }, tnp.stack { y, -x }):sum(1) end
    end,
    function(fn)
      return function(x, y) return fn(x, y) + fn(y, -x) end
    end,
  },
  ["vmap of the second"] = {
    function(fn)
      return function(x, y)
        return tnp.vmap(fn, { in_axes = { false, -1 } })(x, tnp.stack({ y, -y }, -1)):sum(1)
      end
    end,
    function(fn)
      return function(x, y) return fn(x, y) + fn(x, -y) end
    end,
  },
  map_fn = {
    function(fn)
      return function(x, y)
        return tnp.map_fn(function(row) return fn(row, y) end, tnp.stack { x, -x }):sum(1)
      end
    end,
    function(fn)
      return function(x, y) return fn(x, y) + fn(-x, y) end
    end,
  },
}

function checks.gradient(fn)
  return function(x, y)
    local gradients = tnp.grad(function(a, b) return tnp.sin(fn(a, b)) end, BOTH)(x, y)
    return gradients[1] + 0.5 * gradients[2]
  end
end

function checks.tangent(fn)
  return function(x, y) return (select(2, tnp.jvp(fn, { x, y }, { tnp.cos(y), tnp.sin(x) }))) end
end

-- Reverse and forward derivatives equal a finite difference along a random direction.
function checks.derivatives(fn, x, y, seed)
  local dx, dy, weights =
    support.noise(x.shape, seed + 0.1), support.noise(x.shape, seed + 0.2), support.noise(x.shape, seed + 0.3)
  local expected = difference(fn, x, y, dx, dy)
  support.close(expected, select(2, tnp.jvp(fn, { x, y }, { dx, dy })), 1e-6)
  local _, pullback = tnp.vjp(fn, x, y)
  local by_x, by_y = pullback(weights)
  support.close((expected * weights):sum(), (by_x * dx + by_y * dy):sum(), 1e-6)
end

return checks
