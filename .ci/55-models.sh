#!/usr/bin/env bash
# Downloads SmolLM2 and ResNet-18, and holds the examples to transformers and timm. PyTorch comes from
# conda-forge, whose build for the CPU needs none of CUDA.
environment=${XDG_CACHE_HOME:-$HOME/.cache}/tnp-models
[[ -x $environment/bin/python ]] ||
  micromamba create -y -q -p "$environment" -c conda-forge python=3.12 pytorch-cpu 'transformers=5' timm scikit-image
./dev need fortunes-min
export HF_HUB_DISABLE_PROGRESS_BARS=1 TRANSFORMERS_VERBOSITY=error
"$environment/bin/python" tests/models/ask_pytorch.py "$SCRATCH" /usr/share/games/fortunes/literature
./dev run tests/models/compare.lua "$SCRATCH"

# Every variant of attention's shaders, which take too long to compile for the plain suite.
TNP_TEST_LONG=1 ./dev test tests/nn/attention_spec.lua --filter=GPU
