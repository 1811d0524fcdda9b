local size = require "size"

function love.conf(settings)
  settings.identity = "tnp-wind-tunnel"
  settings.window.title = "tnp: a wind tunnel"
  settings.window.width, settings.window.height = size.WIDTH * size.PIXELS, size.HEIGHT * size.PIXELS
  settings.modules.audio, settings.modules.joystick = false, false
end
