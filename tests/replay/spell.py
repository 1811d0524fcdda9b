"""Writes a recorded call in Lua, following docs/numpy-users.md."""

import functools
import inspect
import json
import math
from dataclasses import replace

import numpy as np
from record import DTYPES, Unwritable

AXES = {"axis", "axes", "axis1", "axis2", "axisa", "axisb", "axisc"}
AXES_OF = {"moveaxis": {"source", "destination"}, "rollaxis": {"start"}}
POSITIONS_OF = {
    "argpartition": "kth",
    "bincount": "x",
    "choose": "a",
    "delete": "obj",
    "insert": "obj",
    "ix_": "args",
    "partition": "kth",
    "put": "ind",
    "put_along_axis": "indices",
    "ravel_multi_index": "multi_index",
    "searchsorted": "sorter",
    "take": "indices",
    "take_along_axis": "indices",
    "unravel_index": "indices",
}
FLATTENED_BY_FALSE = set(
    "sort argsort concatenate concat take_along_axis put_along_axis partition argpartition".split()
)
TYPE_PARAMETERS = {"dtype", "type1", "type2", "from_", "to", "arg1", "arg2", "arrays_and_dtypes"}
FAMILIES = "number integer signedinteger unsignedinteger inexact floating complexfloating".split()
FLAGS = {"keepdims", "copy", "density", "stable"}
# Counts and options, which are never converted to arrays.
SETTINGS = set(
    """N M n m k s shape new_shape dims dimensions window_shape offset shift reps num ndmin ndim
    decimals ddof correction ord p deg ind count minlength pad_width stat_length edge_order rcond
    tol indices_or_sections range optimize period discont precision threshold edgeitems linewidth
    element""".split()
)
DATA_OF = {
    "m": "tril triu flip fliplr flipud rot90 cov",
    "p": "polyval roots polyint polyder unwrap",
}
DATA_OF |= {"element": "isin", "k": "polyint"}
# These give a Python number a type of its own, where a Lua number would be weak or a float.
TYPING_NUMBERS = set("einsum broadcast_arrays atleast_1d atleast_2d atleast_3d piecewise".split())
LISTS_OF_ARRAYS = {"arrays", "tup", "condlist", "choicelist", "choices", "keys", "multi_index"}

UFUNC_METHODS = {
    "add.reduce": "sum",
    "multiply.reduce": "prod",
    "maximum.reduce": "max",
    "minimum.reduce": "min",
    "fmax.reduce": "nanmax",
    "fmin.reduce": "nanmin",
    "logical_and.reduce": "all",
    "logical_or.reduce": "any",
    "add.accumulate": "cumsum",
    "multiply.accumulate": "cumprod",
    "maximum.accumulate": "cumulative_max",
    "minimum.accumulate": "cumulative_min",
}


def without_method(call):
    """A call of one of the methods that the manual maps, as one of the function that it names."""
    names = ("array", "axis", "dtype", "out", "keepdims", "initial", "where")
    keywords = {"axis": 0} | dict(zip(names, call.arguments, strict=False)) | call.keywords
    array = keywords.pop("array")
    return replace(call, name=UFUNC_METHODS[call.name], arguments=(array,), keywords=keywords)


@functools.cache
def function_named(name):
    if name.startswith("cumulative_m"):
        return np.cumulative_sum  # whose parameters they have
    holder = np.lib.stride_tricks if name == "sliding_window_view" else np
    function = functools.reduce(getattr, name.split("."), holder)
    return vars(function).get("__wrapped__", function) if hasattr(function, "_name") else function


@functools.cache
def parameters_of(name):
    function = function_named(name)
    if isinstance(function, np.ufunc):
        inputs = [inspect.Parameter(f"x{i}", 0) for i in range(function.nin)]
        return inputs + [inspect.Parameter("out", 1, default=None)] * function.nout
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:
        return [inspect.Parameter("arguments", inspect.Parameter.VAR_POSITIONAL)]


def bound(call):
    """Each argument as (parameter's name, value, whether it goes by position)."""
    parameters, keywords, found = parameters_of(call.name), dict(call.keywords), []
    in_line = True  # tnp has no place for `out`, so what follows it goes by keyword
    for place, parameter in enumerate(parameters):
        name, is_required = parameter.name, parameter.default is parameter.empty
        if parameter.kind == parameter.VAR_POSITIONAL:
            found += [(name, value, True) for value in call.arguments[place:]]
        elif place < len(call.arguments) and parameter.kind < parameter.KEYWORD_ONLY:
            value = call.arguments[place]
            is_empty = isinstance(value, list | tuple) and not value
            in_line &= name not in ("out", "order", "overwrite_input") and (
                is_required or not is_empty
            )
            found.append((name, value, in_line))
        elif is_required and name in keywords:
            found.append((name, keywords.pop(name), True))
    return found + [(name, value, False) for name, value in keywords.items()]


@functools.cache
def flags_of(name):
    return FLAGS | {p.name for p in parameters_of(name) if isinstance(p.default, bool)}


def from_one(value):
    """Positions or axes as tnp counts them."""
    if isinstance(value, list | tuple):
        return [from_one(item) for item in value]
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biu":
        return value.astype(np.int64) + (value >= 0)
    return value + (value >= 0)


def number(value):
    if isinstance(value, complex):
        return f"complex({number(value.real)}, {number(value.imag)})"
    if isinstance(value, int):
        return f"{value}{'ULL' if value >= 2**63 else 'LL' if abs(value) > 2**53 else ''}"
    if math.isfinite(value) and value != 0:
        return repr(value)
    size = "tnp.nan" if math.isnan(value) else "tnp.inf" if value else "0"
    return f"negated({size})" if math.copysign(1, value) < 0 else size


def has_inexact_array(value):
    if isinstance(value, list | tuple):
        return any(has_inexact_array(item) or isinstance(item, float | complex) for item in value)
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "fc"


class Speller:
    """Arrays go into a file of bytes, which the Lua refers to by offset."""

    def __init__(self, blob):
        self.blob = blob

    def array(self, x):
        x = np.asarray(x)
        if x.dtype not in DTYPES:
            raise Unwritable
        if x.flags.f_contiguous and not x.flags.c_contiguous:
            return self.array(x.T) + ".T"
        offset = self.blob.tell()
        self.blob.write(x.tobytes())
        return f'array("{x.dtype.name}", {{{", ".join(map(str, x.shape))}}}, {offset}, {x.size})'

    def plain(self, value):
        match value:
            case None:
                return "nil"
            case np.generic():
                return self.plain(value.item())
            case bool():
                return str(value).lower()
            case int() | float() | complex():
                return number(value)
            case str():
                return json.dumps(value, ensure_ascii=False)
            case np.ndarray():
                return self.array(value)
            case list() | tuple():
                return "{" + ", ".join("false" if v is None else self.plain(v) for v in value) + "}"
            case type() | np.dtype():
                return self.dtype(value)
        raise Unwritable

    def dtype(self, value):
        if getattr(value, "__name__", None) in FAMILIES:
            return f"tnp.{value.__name__}"
        try:
            dtype = np.dtype(value)
        except TypeError as error:
            raise Unwritable from error
        if dtype not in DTYPES:
            raise Unwritable
        return f"tnp.{dtype.name}"

    def data(self, value, has_array, has_inexact):
        """A Lua number where that acts as the Python value does, and otherwise a typed array."""
        if isinstance(value, np.ndarray | np.generic):
            return self.array(value)
        if isinstance(value, list | tuple):
            if any(type(item) is int and item >= 2**63 for item in value):
                return self.plain(value)
            try:
                return self.array(value)
            except ValueError:  # it is ragged
                return self.arrays(value)
        is_whole_float = type(value) is float and value.is_integer()
        if (type(value) is int and not has_array) or (is_whole_float and not has_inexact):
            return self.array(value)
        return self.plain(value)

    def arrays(self, values, is_nested=False):
        if not isinstance(values, list | tuple):
            return self.data(values, False, False)
        items = (self.arrays(v, True) if is_nested else self.data(v, False, False) for v in values)
        return "{" + ", ".join(items) + "}"

    def positions(self, call, value):
        is_mask = call.name in ("delete", "insert", "ix_") and np.asarray(value).dtype == bool
        if isinstance(value, slice):
            given = dict(zip(("arr", "obj"), call.arguments, strict=False)) | call.keywords
            axis = next((v for name, v, _ in bound(call) if name == "axis"), None)
            value = np.arange(*value.indices(np.size(given["arr"], axis)))
        if is_mask or value is None:
            return self.data(value, True, True)
        if call.name == "ix_":
            value = np.asarray(value, getattr(value, "dtype", int))
            return self.array(value + (value >= 0))
        return self.plain(from_one(value))

    def argument(self, call, name, value, context):
        function = call.name
        if name in AXES or name in AXES_OF.get(function, ()):
            if value is None and function in FLATTENED_BY_FALSE:
                return "false"
            is_count = function.endswith("tensordot") and np.isscalar(value)
            return self.plain(value if is_count else from_one(value))
        if name == POSITIONS_OF.get(function):
            return self.positions(call, value)
        if name in TYPE_PARAMETERS and isinstance(value, str):
            return self.dtype(value)
        if name in flags_of(function) and type(value) is int:
            return self.plain(bool(value))
        if name in LISTS_OF_ARRAYS or (function == "histogramdd" and name == "sample"):
            return self.arrays(value, function == "block")
        if name == "bins" and function in ("histogram2d", "histogramdd"):
            return self.arrays(value)
        is_setting = name in SETTINGS and function not in DATA_OF.get(name, "").split()
        if is_setting or function == "broadcast_shapes":
            return self.plain(value)
        return self.data(value, *((False, False) if function in TYPING_NUMBERS else context))

    def einsum_operands(self, operands):
        """With sublists, every second one is a list of labels, and so is an odd one at the end."""
        is_labels = [i % 2 == 1 or i == len(operands) - 1 for i in range(len(operands))]
        return [
            self.plain(value) if labels else self.data(value, False, False)
            for value, labels in zip(operands, is_labels, strict=True)
        ]

    def call(self, call):
        """A Lua expression. `out=y` becomes a write into `y`, as the manual has it."""
        call = without_method(call) if call.name in UFUNC_METHODS else call
        arguments = bound(call)
        targets = [v for name, v, _ in arguments if name == "out" and v is not None]
        targets = list(targets[0]) if targets and isinstance(targets[0], tuple) else targets
        arguments = [argument for argument in arguments if argument[0] != "out"]
        data = [v for name, v, _ in arguments if name not in SETTINGS | AXES | {"where"}]
        context = (
            any(isinstance(value, np.ndarray | np.generic | list | tuple) for value in data),
            any(has_inexact_array(value) for value in data),
        )
        spelled, keywords = [], {}
        has_sublists = call.name == "einsum" and not isinstance(call.arguments[0], str)
        if has_sublists:
            spelled = self.einsum_operands(call.arguments)
        for name, value, by_position in arguments:
            if not by_position:
                keywords[name] = self.argument(call, name, value, context)
            elif not has_sublists:
                spelled.append(self.argument(call, name, value, context))
        named = [f"{name} = {text}" for name, text in keywords.items() if text != "nil"]
        spelled += ["{" + ", ".join(named) + "}"] if named else []
        text = f'call("{call.name}"{"".join(", " + argument for argument in spelled)})'
        if not targets:
            return text
        is_ufunc = isinstance(function_named(call.name), np.ufunc)
        mask = keywords.get("where", "nil") if is_ufunc else "nil"
        return f"into({self.plain(targets)}, {mask}, {text})"
