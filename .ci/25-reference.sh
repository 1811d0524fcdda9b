#!/usr/bin/env bash
# To bring it up to date: ./dev run docs/generate_reference.lua docs/reference
./dev run docs/generate_reference.lua "$SCRATCH"
diff -ru docs/reference "$SCRATCH"
