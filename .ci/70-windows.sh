#!/usr/bin/env bash
# Cross-builds the Windows bundle, and runs it and the specs on Windows' LuaJIT under Wine.
./dev need wine wine64 xvfb xauth lua-busted mesa-vulkan-drivers
# Wine offers Vulkan only where it has a display.
[[ ${UNDER_XVFB:-} ]] || UNDER_XVFB=1 exec xvfb-run --auto-servernum bash -euo pipefail "$0"

game="$SCRATCH/Jeu d'été для Windows"
export TNP_BUILD_DIR=build-windows-host
./dev build -DTNP_WERROR=ON
./dev bundle --target windows "$game/lib"
export SYSROOT=${XDG_CACHE_HOME:-$HOME/.cache}/tnp-cross/windows
TNP_JOBS=${TNP_JOBS:-$(nproc)} rocks/cross/build_libraries windows luajit lua-filesystem
if x86_64-w64-mingw32-objdump -p "$game"/lib/tnp/*.dll | grep 'DLL Name' |
  grep -viE ' (advapi32|kernel32|msvcrt)\.dll'; then
  echo "the DLL must need nothing but Windows"
  exit 1
fi

export WINEPREFIX=$SCRATCH/wine WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml= LC_ALL=C.UTF-8
mkdir "$WINEPREFIX" "$SCRATCH/bin"
wineserver --persistent
trap 'wineserver --kill' EXIT
wineboot --init &>/dev/null
windows_luajit=$SCRATCH/bin/luajit
ln -s "$PWD/tests/runner/luajit_under_wine" "$windows_luajit"

echo "-- the bundle, in a folder with spaces and accents"
cp tests/embedding/windows/paths.lua "$game"
echo "Z:$game" >"$game/game_folder.txt"
(cd "$game" && unset LUA_PATH LUA_CPATH && "$windows_luajit" paths.lua && "$windows_luajit" paths.lua love)
[[ -e "$game/сохранение 保存 é.npz" ]]

echo "-- accuracy, against MPFR"
./dev run tests/embedding/windows/accuracy.lua \
  "LUA_PATH='lua/?.lua;lua/?/init.lua' LUA_CPATH='build-windows/?.dll' $windows_luajit"

echo "-- the specs"
export PATH=$SCRATCH/bin:$PATH LUA_INIT=@tests/runner/under_wine.lua TNP_BUILD_DIR=build-windows
export LUA_PATH="lua/?.lua;lua/?/init.lua;./?.lua;./?/init.lua;/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua"
export LUA_CPATH="build-windows/?.dll;$SYSROOT/usr/bin/?.dll"
# Wine kills a process that is slow to exit, as one is with the validation layer or a shader cache to write.
export VK_INSTANCE_LAYERS='' MESA_SHADER_CACHE_DISABLE=true
export TNP_JOBS=${TNP_JOBS:-$(nproc)}
# All of them would take too long, so these are the ones that reach what differs between systems.
tests/runner/run --filter-out=TNP_CPU_ISA --filter-out=is.right.on.a.GPU \
  tests/{eager,linalg,fft} tests/array/{nan,updates}_spec.lua \
  tests/backends/cpu tests/backends/vulkan/{kernel,queue}_spec.lua tests/compiler/{passes,running}_spec.lua \
  tests/embedding/{hosts,interop}_spec.lua tests/oracle/eager_spec.lua tests/numpy/large_spec.lua \
  tests/nn/{attention,linear}_spec.lua tests/io/{archives,damaged,image,loadtxt,read_csv,released,savetxt}_spec.lua
TNP_CPU_ISA=avx2 tests/runner/run --filter-out=TNP_CPU_ISA tests/backends/cpu/{functions,machine_code,matmul}_spec.lua
