#!/usr/bin/env bash
# The specs, on a build that treats warnings as errors.
./dev build -DTNP_WERROR=ON
./dev test
