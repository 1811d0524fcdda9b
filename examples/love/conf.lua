function love.conf(settings)
  settings.identity = "tnp-galaxy"
  settings.window.title = "tnp: 100,000 particles"
  settings.window.width, settings.window.height = 800, 450
  settings.modules.audio, settings.modules.joystick = false, false
end
