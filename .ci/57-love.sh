#!/usr/bin/env bash
# The Linux bundle: on Debian 11's glibc, and in lib/ of the LÖVE example, as a folder and packed.
./dev need love xvfb xauth libgl1-mesa-dri zip

game=$SCRATCH/game
tests/embedding/love/assemble "$game"
unset LUA_PATH LUA_CPATH
export XDG_DATA_HOME=$SCRATCH/data LP_NUM_THREADS=0

echo "-- what the bundle needs"
(($(du -sm --apparent-size "$game/lib" | cut -f1) <= 28)) # MiB, so under 30 MB
if ldd "$game/lib/tnp/libtnp.so" | grep ' => ' | grep -vE "$game/lib/tnp/|lib(c|m|dl|pthread|rt)\.so"; then
  echo "the bundle must need nothing but the C library"
  exit 1
fi
old=$SCRATCH/bullseye
RELEASE=bullseye rocks/cross/unpack_packages "$(dpkg --print-architecture)" "$old" libc6 libgcc-s1 luajit
old_libraries=$(echo "$old"/lib/*-linux-gnu)
cp rocks/check_installed.lua "$game/lib"
(cd "$game/lib" && VK_ICD_FILENAMES=/nonexistent "$old_libraries/ld-2.31.so" --inhibit-cache \
  --library-path "$old_libraries" "$old/usr/bin/luajit" check_installed.lua)
rm "$game/lib/check_installed.lua"

play() { timeout 600 xvfb-run --auto-servernum love "$@"; }

echo "-- as a folder, at full size"
play "$game" 160 "$SCRATCH/picture.png"
(($(stat -c %s "$SCRATCH/picture.png") > 50000)) # A blank one would compress to a few kilobytes.

echo "-- packed, with its libraries inside"
cp tests/embedding/love/size.lua "$game"
(cd "$game" && zip -qr1 ../packed.love .)
play "$SCRATCH/packed.love" 10000

echo "-- packed, with its libraries beside it"
rm -r "$XDG_DATA_HOME"
zip -qd "$SCRATCH/packed.love" '*.so*'
cp "$game"/lib/tnp/*.so* "$SCRATCH"
play "$SCRATCH/packed.love" 400
