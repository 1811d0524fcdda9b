#!/usr/bin/env bash
# Two of NumPy's cases for each function, inside tnp.compile on a GPU. The specs run all eagerly there.
./dev build
TNP_SOFTWARE_GPU=1 ./dev run tests/oracle/run.lua device=GPU modes=compiled most=2
