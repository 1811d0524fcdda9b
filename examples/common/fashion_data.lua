-- Reads Fashion-MNIST (Zalando Research, MIT licence) from its IDX files, gzipped or not.
local tnp = require "tnp"

local DEBIAN_FOLDER = "/usr/share/datasets/fashion-mnist"

local function read_idx(folder, name, header_bytes)
  for _, path in ipairs { folder .. "/" .. name .. ".gz", folder .. "/" .. name } do
    local file = io.open(path)
    if file then
      file:close()
      local pipe = assert(io.popen("gzip -dcf < '" .. path:gsub("'", [['\'']]) .. "'"))
      local bytes = pipe:read "*a"
      pipe:close()
      return tnp.frombuffer(bytes, "uint8", { offset = header_bytes })
    end
  end
  error(("%s has no %s; install dataset-fashion-mnist, or name a folder that has it"):format(folder, name), 0)
end

-- Returns the training and the test set. Each has float32 `images` of 784 pixels from 0 to 1, and
-- `labels` from 1 to 10.
return function(folder)
  local function read(part)
    local pixels = read_idx(folder or DEBIAN_FOLDER, part .. "-images-idx3-ubyte", 16)
    local labels = read_idx(folder or DEBIAN_FOLDER, part .. "-labels-idx1-ubyte", 8)
    return { images = pixels:reshape(#labels, 784):astype "float32" / 255, labels = labels:astype "int64" + 1 }
  end
  return read "train", read "t10k"
end
