#!/usr/bin/env bash
# The GPU's specs on a newer glslang, lavapipe and validation layer than Debian's, which between them
# have cooperative matrices; and with subgroups of 4, where the other stages have 8.
sdk=${XDG_CACHE_HOME:-$HOME/.cache}/tnp-vulkan
[[ -e $sdk/lib/libvulkan_lvp.so ]] || micromamba create -y -q -p "$sdk" -c conda-forge glslang=16.6 \
  libvulkan-headers=1.4.341 vulkan-validation-layers=1.4.341 mesa-lavapipe=26.2
export TNP_BUILD_DIR=build-new-vulkan
VULKAN_SDK=$sdk ./dev build -DTNP_WERROR=ON

# The layer's manifest counts on a search path that would also replace the system's own libraries.
sed "s|\"libVkLayer|\"$sdk/lib/libVkLayer|" "$sdk"/share/vulkan/explicit_layer.d/*.json >"$SCRATCH/layer.json"
drivers=("$sdk"/share/vulkan/icd.d/*.json)
export VK_LAYER_PATH=$SCRATCH VK_ICD_FILENAMES=${drivers[0]} VK_LAYER_ENABLES='' VK_LAYER_VALIDATE_SYNC=1
TNP_SOFTWARE_GPU=1 ./dev run -e 'assert(require("tnp").list_physical_devices("GPU")[1].description:find "matrix units")'
./dev test tests/backends/vulkan/{agreement,environment}_spec.lua --filter=float16
LP_NATIVE_VECTOR_WIDTH=128 ./dev test tests/backends/vulkan/{accuracy,agreement,queue}_spec.lua
