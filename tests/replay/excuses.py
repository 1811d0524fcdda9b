"""The silent differences in which NumPy's answer is no better than tnp's, each with its test."""

import numpy as np


def is_singular(call, _):
    if call.name not in ("linalg.cond", "linalg.lstsq"):
        return False
    a = np.nan_to_num(call.arguments[0], posinf=0, neginf=0)
    return np.any(np.linalg.matrix_rank(a) < min(a.shape[-2:]))


def is_nearer_to_exact_range(call, got):
    if call.name != "arange" or len(call.arguments) != 3 or got[0].shape != call.result.shape:
        return False
    start, _, step = map(np.longdouble, call.arguments)
    exact = start + step * np.arange(call.result.size)
    return abs(got[0] - exact).max() < abs(call.result - exact).max()


def has_long_integer_bins(call, got):
    if call.name != "digitize":
        return False
    x, bins = call.arguments
    return np.isscalar(x) and x > 2**53 and got[0] == 1 + sum(edge > x for edge in bins)


def scales_a_python_number(call, got):
    is_number = call.name == "ldexp" and type(call.arguments[0]) is int
    return is_number and np.array_equal(got[0], call.result)


def rounds_long_integers(call, got):
    if call.name != "array" or got[0].dtype != np.uint64:
        return False
    return got[0].tolist() == call.arguments[0] and call.result.dtype == float


EXCUSES = {
    "array: NumPy makes floats of a list that holds an integer beyond int64": rounds_long_integers,
    "a singular matrix: rounding decides, or NumPy's lstsq withholds the residuals": is_singular,
    "arange: NumPy rounds the step, and is further from exact": is_nearer_to_exact_range,
    "digitize: NumPy compares large integers as floats": has_long_integer_bins,
    "ldexp: NumPy takes a Python integer for a float16": scales_a_python_number,
}
