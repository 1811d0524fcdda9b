"""NumPy's side of bench/functions.lua: prints the best processor time of each expression given."""

import sys
import time

import numpy as np
from scipy import special


def best_seconds(expression, names):
    code, times = compile(expression, "call", "eval"), []
    deadline = time.process_time() + 0.05
    while len(times) < 3 or time.process_time() < deadline:
        start = time.process_time()
        eval(code, names)
        times.append(time.process_time() - start)
    return max(min(times), 1e-6)


operands = dict(np.load(sys.argv[1]))
operands |= {"np": np, "special": special, "rng": np.random.default_rng(0), "n": operands["x"].size}
for call in sys.argv[2:]:
    print(best_seconds(call, operands))
