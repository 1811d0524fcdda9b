#!/usr/bin/env bash
# The specs again, under AddressSanitizer and UndefinedBehaviorSanitizer. This comes last so that the
# driver finds its shaders in the cache that the plain run filled.
export TNP_BUILD_DIR=build-sanitizers
./dev build -DTNP_SANITIZE=address,undefined

# Left out: those whose time goes to Lua, or to the driver's compiler, which the sanitizers slow fivefold.
slow='oracle/(gpu_.*|gradient|random|distributions|edge_cases|traced)_spec|vulkan/(accuracy|agreement|nan)_spec'
slow+='|tests/(docs|science)/|transforms/(costs|property)_spec'
mapfile -t specs < <(find tests -name '*_spec.lua' | grep -vE "$slow")
ASAN_OPTIONS=malloc_context_size=4 ./dev test --filter-out=tiny.bindings "${specs[@]}"
