"""Puts a call to NumPy, and writes it with the answer as one line of Lua."""

import dataclasses
import itertools
import random
import string
import warnings

import numpy as np

from .draw import DTYPES, FLAVOURS, Draw
from .table import ELEMENTARY, EXACT, MAY_RAISE, NORMWISE, POINTWISE, WORKS, Plain, Undefined
from .terms import numpy_function, spell

REFUSALS = (ValueError, TypeError, IndexError, OverflowError, ZeroDivisionError, AssertionError)
NUDGE = 2.0**-10
NUDGE_TRIALS = 4
LARGEST_WHOLE_DOUBLE = 2**53


def ask(call, function, values):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call.evaluate(function, {term: value.copy() for term, value in values.items()})
    for warning in caught:
        message = str(warning.message)
        is_on_its_way_out = warning.category is DeprecationWarning and "fix is" not in message
        if is_on_its_way_out or "invalid value encountered in cast" in message:
            raise Undefined
    return result


def leaves(result):
    if isinstance(result, list | tuple):
        return [leaf for part in result for leaf in leaves(part)]
    return [result.value if isinstance(result, Plain) else result]


def nudged(term, generator):
    if not term.is_data or term.dtype.kind == "b":
        return term.value
    value = term.value.astype(complex if term.dtype.kind == "c" else float)
    value.real *= 1 + NUDGE * generator.uniform(-1, 1, value.shape)
    if term.dtype.kind == "c":
        value.imag *= 1 + NUDGE * generator.uniform(-1, 1, value.shape)
    return value


def growth(terms):
    """Rounding errors in a running total, NumPy's included, add up like a random walk."""
    return max(1, terms / 16) ** 0.5


def error_scales(call, function, result, sums_terms):
    """For each element, its size or the size of its response to relative changes in the inputs.

    A backward-stable algorithm errs by a small multiple of epsilon times this.
    """
    generator = np.random.default_rng(0)
    exact = [np.asarray(leaf, complex) for leaf in leaves(result)]
    scales = [np.nan_to_num(abs(leaf), posinf=0) for leaf in exact]
    for _ in range(NUDGE_TRIALS):
        try:
            moved = ask(call, function, {term: nudged(term, generator) for term in call.inputs()})
        except (*REFUSALS, Undefined):
            continue
        for i, leaf in enumerate(leaves(moved)):
            response = np.nan_to_num(abs(leaf - exact[i]) / NUDGE, posinf=0)
            scales[i] = np.maximum(scales[i], response)
    longest = max((length for term in call.inputs() for length in term.shape), default=0)
    return [scale * growth(longest) for scale in scales] if sums_terms else scales


def write_element(element):
    if element.dtype.kind == "c":
        return f"{write_element(element.real)},{write_element(element.imag)}"
    if element.dtype.kind == "f":
        return "-0.0" if str(element) == "-0.0" else str(element).removesuffix(".0")
    suffix = "ULL" if element.dtype.kind == "u" else "LL"
    return f"{int(element)}{suffix if abs(int(element)) > LARGEST_WHOLE_DOUBLE else ''}"


def write_table(items=(), **fields):
    named = [f"{key}={value}" for key, value in fields.items() if value]
    return "{" + ",".join([*items, *named]) + "}"


def quoted(text):
    return text and f'"{text}"'


def write_array(array, **fields):
    if array.dtype not in DTYPES:
        raise Undefined
    shape = write_table(map(str, array.shape))
    elements = write_table(map(write_element, array.ravel()))
    return write_table([array.dtype.name, shape, elements], **fields)


def write_input(term):
    flags = {"fixed": term.fixed and "true", "discrete": not term.is_data and "true"}
    return write_array(term.for_lua, layout=term.layout, **flags)


def write_result(result, scales):
    """`scales` yields the text of each leaf's error scale in turn."""
    if isinstance(result, list | tuple):
        return write_table([write_result(part, scales) for part in result], list="true")
    scale = next(scales)
    if isinstance(result, str):
        return quoted(result)
    is_plain = isinstance(result, Plain) or type(result) in (bool, int)
    array = np.asarray(leaves(result)[0])
    is_inexact = array.dtype.kind in "fc"
    return write_array(array, plain=is_plain and "true", scale=is_inexact and scale)


def write_scale(scale, tolerance):
    kept = scale.ravel() if tolerance == POINTWISE else [scale.max(initial=0)]
    return write_table(f"{min(number, 1e308):.2g}" for number in kept)


def narrowest_float(call):
    types = [term.dtype for term in call.inputs() if term.dtype.kind in "fc"]
    return min(types, key=lambda dtype: np.finfo(dtype).bits, default=np.dtype(float)).name


def answer(call, name, rules):
    """The fields of a case that hold what NumPy said."""
    function = rules.numpy or numpy_function(name)
    try:
        result = ask(call, function, {term: term.value for term in call.inputs()})
    except REFUSALS as error:
        return {"refusal": quoted(type(error).__name__)}

    tolerance = rules.tolerance
    if tolerance == ELEMENTARY and any(map(np.iscomplexobj, leaves(result))):
        tolerance = POINTWISE
    scales = itertools.repeat(None)
    if tolerance in (POINTWISE, NORMWISE):
        measured = error_scales(call, function, result, tolerance == NORMWISE)
        scales = (write_scale(scale, tolerance) for scale in measured)

    result = rules.result(result) if rules.result else result
    results = result if rules.several and isinstance(result, tuple) else [result]
    return {
        "results": write_table([write_result(part, scales) for part in results]),
        "tolerance": tolerance != EXACT and tolerance,
        "traced": rules.traced != WORKS and quoted(rules.traced),
        "precision": rules.narrowest and narrowest_float(call),
        "any_zero": not rules.signed_zeros and "true",
    }


def case_line(entry, draw):
    call = entry.draw_call(draw)
    rules = dataclasses.replace(entry.rules, **call.rules)
    inputs = call.inputs()
    names = dict(zip(inputs, string.ascii_lowercase, strict=False))
    fields = answer(call, entry.name, rules)
    if draw.flavour == "plain" and "refusal" in fields:
        raise Undefined

    if len(inputs) == 1 and rules.lists and draw.flavour != "plain" and draw.chance(0.25):
        (lone,) = inputs
        if lone.is_data and lone.dtype == float and 0 < lone.size < 20:
            names, inputs = {lone: spell(lone.value.tolist(), {})}, []
            fields["traced"] = fields.get("traced") and quoted(MAY_RAISE)

    code = rules.lua.format(call.lua(entry.name, names, draw.random))
    items = [quoted(entry.name), f"'{code}'", write_table(map(write_input, inputs))]
    return write_table(items, **fields, writes=rules.writes and "true")


def case_lines(entry, count, seed, longest):
    """Each case has a seed of its own, so that changing one table leaves the rest as they were."""
    for number in range(count * entry.weight):
        stream = random.Random(f"{seed} {entry.name} {entry.draw_call.__name__} {number}")
        flavour = FLAVOURS[number % len(FLAVOURS)]
        for _ in range(100):
            try:
                with np.errstate(all="ignore", invalid="warn"), warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    draw = Draw(stream, entry.name, entry.rules, flavour, longest)
                    line = case_line(entry, draw)
            except Undefined:
                continue
            yield line
            break
        else:
            raise RuntimeError(f"found no {flavour} case of {entry.name} with an answer")
