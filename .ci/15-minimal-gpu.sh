#!/usr/bin/env bash
# Every spec that uses a GPU again, as on a discrete card with only what Vulkan guarantees.
# environment_spec.lua chooses its own settings, and world_spec.lua's scenarios are in other files.
mapfile -t specs < <(grep -rli gpu tests --include='*_spec.lua' --exclude=environment_spec.lua)
TNP_VULKAN_DEBUG=staging,minimal,poison ./dev test "${specs[@]}" tests/distributed/world_spec.lua
