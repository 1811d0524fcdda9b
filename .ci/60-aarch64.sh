#!/usr/bin/env bash
# Cross-builds for 64-bit Arm, and runs the CPU's specs on Arm's LuaJIT under qemu-user.
./dev need g++-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

export TNP_BUILD_DIR=build-aarch64 SYSROOT=$PWD/build-aarch64/sysroot
rocks/cross/unpack_packages arm64 "$SYSROOT" libc6 libgcc-s1 lua-filesystem lua-system \
  lua-term libsleef3 libsleef-dev libblis-pthread-dev libdlpack-dev zlib1g zlib1g-dev libjansson4 \
  libjansson-dev libfast-float-dev libstb-dev libutf8proc2 libutf8proc-dev libzip4 libzip-dev \
  libbz2-1.0 libssl3 liblapack-dev libmpfr6 libgmp10
./dev build -DCMAKE_TOOLCHAIN_FILE=rocks/cross/aarch64.cmake -DTNP_VULKAN=OFF -DTNP_WERROR=ON

# Debian 12's LuaJIT miscompiles on Arm, so tnp would be interpreted there: see lua/tnp/base/luajit.lua.
runtime=$PWD/build-aarch64/runtime
RELEASE=trixie rocks/cross/unpack_packages arm64 "$runtime" luajit libc6 libgcc-s1
ln -sfn usr/lib "$runtime/lib"
libraries=$runtime/lib/aarch64-linux-gnu:$SYSROOT/usr/lib/aarch64-linux-gnu:$SYSROOT/lib/aarch64-linux-gnu

cat >"$SCRATCH/luajit" <<END
#!/bin/sh
exec qemu-aarch64 -cpu cortex-a72 -L "$runtime" -E LD_LIBRARY_PATH="$libraries" \\
  "$runtime/usr/bin/luajit" "\$@"
END
chmod +x "$SCRATCH/luajit"
export PATH=$SCRATCH:$PATH LUA_CPATH="$SYSROOT/usr/lib/aarch64-linux-gnu/lua/5.1/?.so"
[[ $(luajit -e 'print(jit.arch)') == arm64 ]]
# qemu-user aborts when a forked child starts a thread.
TNP_REQUIRE_GPU='' ./dev test --filter-out=forked --filter-out=machine.code tests/eager tests/backends/cpu tests/oracle/{eager,accuracy}_spec.lua \
  tests/compiler/passes_spec.lua tests/embedding/interop_spec.lua
