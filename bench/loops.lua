-- A game's work for one frame, compiled, beside the LuaJIT FFI loop that one would write without tnp. Both
-- have one thread and the same float32 data, and their results are checked against each other.
--
--   ./dev run bench/loops.lua [PATTERN [SCALE]]
local noise = require("bench.support.workloads").noise
local timing = require "bench.support.timing"
local tnp = require "tnp"

tnp.set_default_float "float32"
tnp.set_num_threads(1)
tnp.random.seed(1)

local LAST_AXIS = { axis = -1, keepdims = true }
local pattern, scale = arg[1] or "", tonumber(arg[2] or 1)
local function scaled(size) return math.floor(size * scale + 0.5) end

local log_total, raced = 0, 0
print "| Microseconds | tnp | FFI loop | Speed-up |"
print "| --- | ---: | ---: | ---: |"

-- `step` gets the arrays, and `loop` pointers to copies of them. Both write to the first.
local function race(name, arrays, step, loop)
  if not name:find(pattern) then return end
  local copies, pointers, compiled = {}, {}, tnp.compile(step)
  for i, array in ipairs(arrays) do
    copies[i] = array:copy()
    pointers[i] = copies[i]:data()
  end
  local function ours() compiled(unpack(arrays)) end
  local function theirs() loop(unpack(pointers)) end
  ours()
  theirs()
  assert(tnp.allclose(arrays[1], copies[1], 1e-3, 1e-3), name .. ": the results differ")
  local own, other = timing.per_call(ours), timing.per_call(theirs)
  assert(#copies == #pointers) -- the pointers do not keep their arrays alive
  print(("| %s | %.1f | %.1f | %.2f |"):format(name, own * 1e6, other * 1e6, other / own))
  log_total, raced = log_total + math.log(other / own), raced + 1
end

local SPARKS, VERTICES, SIDE, PIXELS, SAMPLES =
  scaled(1e5), scaled(2e4), scaled(258), scaled(2 ^ 18), scaled(4096)

race("particles, interleaved", { noise(SPARKS, 4) * 100 }, function(sparks)
  local place, speed = sparks[":, 1:2"], sparks[":, 3:4"]
  speed:assign_sub(place * (50 / (tnp.sum(place * place, LAST_AXIS) + 900)))
  place:assign_add(speed / 60)
end, function(sparks)
  for i = 0, SPARKS - 1 do
    local spark = sparks + 4 * i
    local pull = 50 / (spark[0] * spark[0] + spark[1] * spark[1] + 900)
    local across, down = spark[2] - spark[0] * pull, spark[3] - spark[1] * pull
    spark[0], spark[1], spark[2], spark[3] = spark[0] + across / 60, spark[1] + down / 60, across, down
  end
end)

race(
  "unit normals",
  { noise(VERTICES, 3), noise(VERTICES, 3) },
  function(units, normals) units:assign(normals / tnp.linalg.norm(normals, LAST_AXIS)) end,
  function(units, normals)
    for at = 0, 3 * VERTICES - 3, 3 do
      local shrink = 1 / math.sqrt(normals[at] ^ 2 + normals[at + 1] ^ 2 + normals[at + 2] ^ 2)
      units[at], units[at + 1], units[at + 2] =
        normals[at] * shrink, normals[at + 1] * shrink, normals[at + 2] * shrink
    end
  end
)

local function cross(a, b, c, x, y, z) return b * z - c * y, c * x - a * z, a * y - b * x end

race(
  "quaternions",
  { noise(VERTICES, 3), noise(VERTICES, 4), noise(VERTICES, 3) },
  function(turned, turns, points)
    local axes = turns[":, :3"]
    turned:assign(points + 2 * tnp.cross(axes, tnp.cross(axes, points) + turns[":, 4:"] * points))
  end,
  function(turned, turns, points)
    for i = 0, VERTICES - 1 do
      local q, p, to = turns + 4 * i, points + 3 * i, turned + 3 * i
      local x, y, z = cross(q[0], q[1], q[2], p[0], p[1], p[2])
      x, y, z = cross(q[0], q[1], q[2], x + q[3] * p[0], y + q[3] * p[1], z + q[3] * p[2])
      to[0], to[1], to[2] = p[0] + 2 * x, p[1] + 2 * y, p[2] + 2 * z
    end
  end
)

local mesh = { noise(VERTICES, 3), noise(VERTICES, 4), noise(VERTICES, 4), noise(64, 3, 4) }
mesh[5] = tnp.random.randint(1, 65, { VERTICES, 4 }, "int32")
local function dot(row, p) return row[0] * p[0] + row[1] * p[1] + row[2] * p[2] + row[3] * p[3] end

race(
  "skinning",
  mesh,
  function(posed, points, weights, bones, joints)
    posed:assign(tnp.einsum("vb,vbrc,vc->vr", weights, bones[joints], points))
  end,
  function(posed, points, weights, bones, joints)
    for i = 0, VERTICES - 1 do
      local point, x, y, z = points + 4 * i, 0, 0, 0
      for link = 4 * i, 4 * i + 3 do
        local bone, weight = bones + 12 * (joints[link] - 1), weights[link]
        x, y, z =
          x + weight * dot(bone, point), y + weight * dot(bone + 4, point), z + weight * dot(bone + 8, point)
      end
      posed[3 * i], posed[3 * i + 1], posed[3 * i + 2] = x, y, z
    end
  end
)

race("five-point blur", { noise(SIDE, SIDE), noise(SIDE, SIDE) }, function(soft, sharp)
  local around = sharp[":-3, 2:-2"] + sharp["3:, 2:-2"] + sharp["2:-2, :-3"] + sharp["2:-2, 3:"]
  soft["2:-2, 2:-2"] = (around + sharp["2:-2, 2:-2"]) * 0.2
end, function(soft, sharp)
  for row = SIDE, (SIDE - 2) * SIDE, SIDE do
    for at = row + 1, row + SIDE - 2 do
      soft[at] = (sharp[at - SIDE] + sharp[at + SIDE] + sharp[at - 1] + sharp[at + 1] + sharp[at]) * 0.2
    end
  end
end)

race("interpolated lookup", { noise(PIXELS), noise(PIXELS), noise(1024) }, function(found, places, curve)
  local place = tnp.clip(places * 300 + 512, 1, 1023)
  local below = tnp.floor(place)
  local low, high = curve:take(below:astype "int32"), curve:take((below + 1):astype "int32")
  found:assign(low + (high - low) * (place - below))
end, function(found, places, curve)
  for i = 0, PIXELS - 1 do
    local place = math.min(math.max(places[i] * 300 + 512, 1), 1023)
    local below = math.floor(place)
    found[i] = curve[below - 1] + (curve[below] - curve[below - 1]) * (place - below)
  end
end)

local function image() return tnp.random.randint(0, 256, { PIXELS, 4 }, "uint8") end

race("alpha blending, RGBA bytes", { image(), image(), image() }, function(blended, front, back)
  local cover = front[":, 4:"]:astype "float32" / 256
  blended:assign((front * cover + back * (1 - cover)):astype "uint8")
end, function(blended, front, back)
  for at = 0, 4 * PIXELS - 4, 4 do
    local f, b, cover = front + at, back + at, front[at + 3] / 256
    blended[at], blended[at + 1] = f[0] * cover + b[0] * (1 - cover), f[1] * cover + b[1] * (1 - cover)
    blended[at + 2], blended[at + 3] = f[2] * cover + b[2] * (1 - cover), f[3] * cover + b[3] * (1 - cover)
  end
end)

-- Each sample needs the one before, so vectors cannot help.
race("low-pass filter", { noise(SAMPLES), noise(SAMPLES) }, function(smooth, samples)
  local _, levels = tnp.scan(function(level, sample)
    level = 0.9 * level + 0.1 * sample
    return level, level
  end, tnp.float32(0), samples)
  smooth:assign(levels)
end, function(smooth, samples)
  local level = 0
  for i = 0, SAMPLES - 1 do
    level = 0.9 * level + 0.1 * samples[i]
    smooth[i] = level
  end
end)

print(("\nGeometric mean of %d speed-ups: %.2f"):format(raced, math.exp(log_total / raced)))
