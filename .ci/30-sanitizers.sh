#!/usr/bin/env bash
# The specs again, under AddressSanitizer and UndefinedBehaviorSanitizer.
export TNP_BUILD_DIR=build-sanitizers
./dev build -DTNP_SANITIZE=address,undefined
./dev test
