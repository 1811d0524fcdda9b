#!/usr/bin/env bash
# Compiles and links for macOS on Arm, without Vulkan. Nothing here can run the result.
./dev need file
./dev cross macos -DTNP_WERROR=ON
file build-macos/libtnp.so | grep 'Mach-O 64-bit arm64 dynamically linked shared library'
