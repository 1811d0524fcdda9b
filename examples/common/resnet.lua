-- ResNet-18, with weights from a folder as timm publishes it.
local read_json = require "common.json"
local tnp = require "tnp"

local nn, resnet = tnp.nn, {}

function resnet.load(folder)
  local config = read_json(folder .. "/config.json")
  if config.architecture ~= "resnet18" then
    error(
      ("the architecture of %s is %s, not resnet18"):format(folder, config.architecture or config.model_type),
      0
    )
  end
  local weights = tnp.load(folder .. "/model.safetensors", { dtype = "float32" })
  for name, w in pairs(weights) do
    -- PyTorch's filters are (outputs, inputs, height, width).
    if w.ndim == 4 then weights[name] = w:transpose({ 3, 4, 2, 1 }):copy() end
  end
  return weights, config.pretrained_cfg
end

-- Scales a photograph, crops its middle and normalises it, as in the model's training.
function resnet.prepare(photograph, settings)
  local side, height, width = settings.input_size[2], photograph.shape[1], photograph.shape[2]
  local scaled, shorter = math.floor(side / settings.crop_pct), math.min(height, width)
  height, width = math.floor(height * scaled / shorter), math.floor(width * scaled / shorter)
  local image = nn.resize(photograph:astype "float32", { height, width }, "bicubic"):clip(0, 255) / 255
  local function middle(length)
    local margin = tnp.rint((length - side) / 2):item()
    return tnp.slice(margin + 1, margin + side)
  end
  return (image[{ middle(height), middle(width) }] - settings.mean) / settings.std
end

-- `x` is (..., height, width, 3).
function resnet.logits(weights, x)
  local function convolve(input, filters, norm, stride)
    local w = weights[filters .. ".weight"]
    local function of(name) return weights[norm .. "." .. name] end
    local y = nn.conv2d(input, w, { stride = stride, padding = math.floor(#w / 2) })
    return nn.batch_norm(y, of "running_mean", of "running_var", of "weight", of "bias")
  end

  x = nn.max_pool2d(nn.relu(convolve(x, "conv1", "bn1", 2)), { window = 3, stride = 2, padding = 1 })
  for stage = 1, 4 do
    for block = 0, 1 do
      local name, stride = ("layer%d.%d."):format(stage, block), stage > 1 and block == 0 and 2 or 1
      local y = nn.relu(convolve(x, name .. "conv1", name .. "bn1", stride))
      if stride > 1 then x = convolve(x, name .. "downsample.0", name .. "downsample.1", stride) end
      x = nn.relu(x + convolve(y, name .. "conv2", name .. "bn2", 1))
    end
  end
  return nn.linear(x:mean { -3, -2 }, weights["fc.weight"], weights["fc.bias"])
end

return resnet
