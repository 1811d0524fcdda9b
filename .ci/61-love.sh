#!/usr/bin/env bash
# Runs the LÖVE example from a bundle: as a folder, and packed with its libraries beside it.
./dev need love xvfb xauth libgl1-mesa-dri zip

game=$SCRATCH/game
mkdir "$game" "$SCRATCH/shipped"
cp examples/love/*.lua "$game"
./dev bundle "$game"
unset LUA_PATH LUA_CPATH
export XDG_DATA_HOME=$SCRATCH/data

if ldd "$game/tnp/libtnp.so" | grep ' => ' | grep -vE "$game/tnp/|lib(c|m|gcc_s|stdc\+\+)\.so"; then
  echo "the bundle must need nothing but the C and C++ runtimes"
  exit 1
fi
(cd "$game" && luajit -e 'assert(require("tnp").ones(3):sum():item() == 3)')
(cd "$game" && luajit -e 'require("tnp").help "solve"') | grep -F 'tnp.linalg.solve('

(cd "$game" && zip -qr ../shipped/game.love . -x '*.so' '*.so.*')
cp "$game"/tnp/*.so* "$SCRATCH/shipped"
for source in "$game" "$SCRATCH/shipped/game.love"; do
  # After an error LÖVE keeps its window open.
  timeout 120 xvfb-run --auto-servernum love "$source" --screenshot "$SCRATCH/shot.png" |
    grep ' 1 trace,'
  # A blank picture would compress to a few kilobytes.
  (($(stat -c %s "$SCRATCH/shot.png") > 50000))
  rm "$SCRATCH/shot.png"
done
