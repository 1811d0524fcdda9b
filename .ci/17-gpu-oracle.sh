#!/usr/bin/env bash
# The cases from NumPy inside tnp.compile on a GPU. The specs run them eagerly there.
./dev build
TNP_SOFTWARE_GPU=1 ./dev run tests/oracle/run.lua device=GPU modes=compiled
