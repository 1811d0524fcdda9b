#!/usr/bin/env bash
# To bring it up to date: ./dev run docs/generate_reference.lua > docs/reference.md
./dev run docs/generate_reference.lua >"$SCRATCH/reference.md"
diff -u docs/reference.md "$SCRATCH/reference.md"
