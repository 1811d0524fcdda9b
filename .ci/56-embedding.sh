#!/usr/bin/env bash
# tnp inside other programs: a C host, Python with NumPy, and OpenResty's LuaJIT.
./dev need libluajit-5.1-dev pkg-config
./dev build

echo "-- a C host, built against the installed package with CMake and with pkg-config"
prefix=$SCRATCH/prefix
cmake --install build --prefix "$prefix" >/dev/null
cmake -S examples/embed -B "$SCRATCH/embed" -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
cmake --build "$SCRATCH/embed" >/dev/null
read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs tnp luajit)
cc -std=c99 -Wall -Wextra -Werror examples/embed/host.c "${flags[@]}" -Wl,-rpath,"$prefix/lib" \
  -o "$SCRATCH/host"
modules=$prefix/share/lua/5.1
for host in "$SCRATCH/embed/host" "$SCRATCH/host"; do
  LUA_PATH="$modules/?.lua;$modules/?/init.lua" "$host" examples/embed/normalize.lua |
    diff - examples/embed/expected.txt
done

echo "-- DLPack against NumPy"
python_with 'numpy==2.4.*'
LUA_PATH="$modules/?.lua;$modules/?/init.lua" python tests/embedding/numpy_exchange.py

echo "-- OpenResty's LuaJIT"
rocks/cross/unpack_packages "$(dpkg --print-architecture)" build-openresty luajit2
PATH=$PWD/build-openresty/usr/bin:$PATH
luajit -e 'require "table.clone"' # only the fork has this
./dev test tests/embedding tests/array tests/transforms
