#!/usr/bin/env bash
# Asks NumPy itself for a new sample, with longer arrays than the committed one, and runs it in every mode on the CPU.
python_with 'numpy==2.4.*' scipy
python tests/oracle/generate.py "$SCRATCH" --count 5 --longest 131 --seed 1
./dev build
./dev run tests/oracle/run.lua cases="$SCRATCH" modes=gradient >"$SCRATCH/gradient.log" &
status=0
./dev run tests/oracle/run.lua cases="$SCRATCH" modes=eager,compiled,mapped,default_float || status=1
wait $! || status=1
cat "$SCRATCH/gradient.log"
exit $status
