#!/usr/bin/env bash
# Compiles and links for macOS on Arm, without Vulkan. Nothing here can run the result, so -O1 will do.
./dev need file
./dev cross macos -DCMAKE_C_FLAGS_RELEASE=-O1
file build-macos/libtnp.so | grep 'Mach-O 64-bit arm64 dynamically linked shared library'
