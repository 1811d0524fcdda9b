#!/usr/bin/env bash
# Several Lua states on several threads, under ThreadSanitizer.
export TNP_BUILD_DIR=build-threads
./dev build -DTNP_SANITIZE=thread
TSAN_OPTIONS=halt_on_error=1 ./dev test tests/embedding/hosts_spec.lua
