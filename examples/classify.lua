-- Names what a photograph shows, with ResNet-18.
local here = arg[0]:match "^(.-)[^/\\]*$"
package.path = here .. "?.lua;" .. package.path

local resnet = require "common.resnet"
local run_with_options = require "common.options"
local tnp = require "tnp"

local USAGE = [[
usage: classify.lua FOLDER PHOTOGRAPH [--device gpu]

FOLDER holds config.json and model.safetensors. To get one (47 MB):

  for file in config.json model.safetensors; do
    curl -fL --create-dirs -o resnet18/$file https://huggingface.co/timm/resnet18.a1_in1k/resolve/main/$file
  done]]

local names = {}
for line in io.lines(here .. "common/imagenet_classes.txt") do
  for name in line:gsub("^#.*", ""):gmatch "%S+" do
    names[#names + 1] = name:gsub("_", " ")
  end
end

local function classify(folder, path)
  local weights, settings = resnet.load(folder)
  local logits = resnet.logits(weights, resnet.prepare(tnp.image.load(path, 3), settings))
  local chances, classes = tnp.top_k(tnp.nn.softmax(logits), 5)
  for i = 1, #classes do
    print(("%5.1f%%  %s"):format(100 * chances[i], #logits == #names and names[classes[i]] or classes[i]))
  end
end

run_with_options(USAGE, { device = "cpu" }, function(options, folder, path, extra)
  if not path or extra then error(USAGE, 0) end
  tnp.device(options.device, classify, folder, path)
end)
