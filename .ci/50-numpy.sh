#!/usr/bin/env bash
# Asks NumPy itself for a larger sample than the committed one, and runs it in every mode on the CPU.
python_with 'numpy==2.4.*'
python tests/oracle/generate.py "$SCRATCH" --count 32 --longest 131 --seed 1
./dev run tests/oracle/run.lua cases="$SCRATCH"
