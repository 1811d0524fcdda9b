-- Aims a projectile through drag and wind, by differentiating the simulation of its flight.
local tnp = require "tnp"

local STEPS, SECONDS, DRAG = 200, 3, 0.02
local gravity, wind = tnp.array { 0, -9.81 }, tnp.array { -4, 0 }

local function final_position(launch_velocity)
  local final = tnp.scan(function(body, dt)
    local airflow = body.velocity - wind
    local acceleration = gravity - DRAG * tnp.sqrt(tnp.square(airflow):sum()) * airflow
    local velocity = body.velocity + dt * acceleration
    return { position = body.position + dt * velocity, velocity = velocity }
  end, { position = tnp.zeros(2), velocity = launch_velocity }, tnp.full(STEPS, SECONDS / STEPS))
  return final.position
end

local function squared_miss(velocity, target) return tnp.square(final_position(velocity) - target):sum() end

-- The program holds one step of the flight and one of its gradient, however many steps there are.
local miss_and_slope = tnp.compile(tnp.value_and_grad(squared_miss))

local target, velocity = tnp.array { 40, 5 }, tnp.array { 10, 10 }
for attempt = 0, 60 do
  local miss, slope = miss_and_slope(velocity, target)
  if attempt % 10 == 0 then
    print(
      ("attempt %2d: launch at %s, missed by %.4f m"):format(
        attempt,
        tnp.round(velocity, 2),
        miss:sqrt():item()
      )
    )
  end
  velocity:assign_sub(0.1 * slope)
end
