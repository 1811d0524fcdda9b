#!/usr/bin/env bash
# Replays the calls of NumPy's own tests and docstrings. tests/replay/README.md has the rules.
python_with 'numpy==2.4.*' pytest hypothesis
./dev build
OPENBLAS_NUM_THREADS=1 TNP_NUM_THREADS=1 python tests/replay/run.py --least 99 --least-by-test 96
