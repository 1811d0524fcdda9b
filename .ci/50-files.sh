#!/usr/bin/env bash
# Files go to and from real NumPy, safetensors and Pillow unchanged, and the parsers survive fuzzing.
./dev need unzip
python_with 'numpy>=2' 'safetensors>=0.7' pillow

mkdir "$SCRATCH/copies"
python tests/io/peer.py write "$SCRATCH"
./dev run tests/io/exchange.lua "$SCRATCH"/*.*
python tests/io/peer.py check "$SCRATCH"
for archive in stored deflated many; do
  unzip -tq "$SCRATCH/copies/$archive.npz"
done

tests/io/fuzz 15
