-- Loads each file that peer.py wrote, and saves it again under copies/ for peer.py to check.
local tnp = require "tnp"

for _, path in ipairs(arg) do
  local folder, name, extension = path:match "^(.*)/(.*%.(%a+))$"
  local copy = folder .. "/copies/" .. name
  if extension == "txt" then
    local values = tnp.loadtxt(path)
    tnp.save(copy .. ".npy", values)
    tnp.savetxt(copy .. ".gz", values)
  elseif extension == "png" or extension == "jpg" then
    tnp.image.save(copy, tnp.image.load(path), { quality = 100 })
  else
    local savers = { npy = tnp.save, npz = tnp.savez, safetensors = tnp.save_safetensors }
    local save = name == "deflated.npz" and tnp.savez_compressed or savers[extension]
    save(copy, tnp.load(path))
  end
end
