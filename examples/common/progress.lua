-- A progress bar for one epoch. Call the result after each step, with the running total of the loss.
local now = require "common.clock"

local WIDTH, REDRAWS = 30, 10

return function(epoch, steps)
  local started = now()
  return function(step, total_loss)
    -- Reading the loss waits for the device, so it is not done at every step.
    if step % math.ceil(steps / REDRAWS) ~= 0 and step < steps then return end
    local bar, loss = ("#"):rep(math.floor(WIDTH * step / steps)), total_loss:item() / step
    local line = ("\repoch %d [%-" .. WIDTH .. "s] loss %.3f  %.2f s"):format(
      epoch,
      bar,
      loss,
      now() - started
    )
    io.write(line, step == steps and "\n" or "")
    io.flush()
  end
end
