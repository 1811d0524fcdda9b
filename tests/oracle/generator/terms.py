"""Arguments and calls that have two spellings: one for NumPy and one for tnp."""

import inspect
import json
import math
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

OMIT = object()  # as a keyword's value, leaves the keyword out
PROPERTIES = {"shape", "ndim", "size", "real", "imag"}
# Their first argument may be an array, but is not the array that they work on.
NOT_METHODS = set(
    """array asarray asanyarray linspace logspace geomspace meshgrid ix_ unravel_index
    result_type isscalar histogramdd""".split()
)
LUA_NAMES = {"repeat": "repeat_"}


class Term:
    """An argument with its value for NumPy."""

    def __init__(self, value):
        self.value = value

    shape = property(lambda self: np.shape(self.value))
    ndim = property(lambda self: np.ndim(self.value))
    size = property(lambda self: np.size(self.value))
    dtype = property(lambda self: np.asarray(self.value).dtype)


class Input(Term):
    """An array that the Lua function receives as an argument, where transforms can follow it."""

    def __init__(self, value, layout=None, fixed=False, for_lua=None):
        super().__init__(np.asarray(value))
        self.layout = layout
        self.fixed = fixed  # its values have a structure that reordering would break
        self.is_data = for_lua is None  # as opposed to positions and counts
        self.for_lua = self.value if self.is_data else np.asarray(for_lua)


class Literal(Term):
    """An argument written out in Lua, as `lua` would be."""

    def __init__(self, value, lua):
        super().__init__(value)
        self.lua = lua


class Source(str):
    """Lua code, as opposed to a Lua string."""


def position(value):
    """A position or an axis, or nested lists of them."""
    shifted = np.asarray(value) + (np.asarray(value) >= 0)
    return Literal(value, shifted.tolist())


def spell_number(number):
    if math.isnan(number):
        return "tnp.nan"
    if math.isinf(number):
        return "tnp.inf" if number > 0 else "-tnp.inf"
    return "-0.0" if str(number) == "-0.0" else str(number).removesuffix(".0")


def spell(term, names):
    """The Lua for a term. `names` holds each Input's name."""
    match term:
        case Input():
            return names[term]
        case Literal():
            return spell(term.lua, names)
        case Source():
            return term
        case str():
            return json.dumps(term)
        case bool():
            return "true" if term else "false"
        case int() | float():
            return spell_number(term)
        case complex() if term.real == 0:
            return spell_number(term.imag) + "i"
        case np.dtype():
            return f"tnp.{term.name}"
        case list() | tuple():
            return "{" + ", ".join(spell(item, names) for item in term) + "}"
        case dict():
            return "{" + ", ".join(f"{k} = {spell(v, names)}" for k, v in term.items()) + "}"
    raise TypeError(f"{term!r} has no Lua spelling")


def resolve(term, values):
    """The NumPy argument for a term. `values` holds each Input's array."""
    match term:
        case Input():
            return values[term]
        case Literal():
            return resolve(term.value, values)
        case list() | tuple():
            return type(term)(resolve(item, values) for item in term)
        case dict():
            return {key: resolve(item, values) for key, item in term.items()}
    return term


def inputs_in(term):
    match term:
        case Input():
            yield term
        case Literal():
            yield from inputs_in(term.lua)
        case list() | tuple():
            for item in term:
                yield from inputs_in(item)
        case dict():
            yield from inputs_in(list(term.values()))


@dataclass
class Expression:
    arguments: list
    keywords: dict = field(default_factory=dict)
    rules: dict = field(default_factory=dict)

    def where(self, **rules):
        self.rules.update(rules)
        return self

    def inputs(self):
        return list(dict.fromkeys(inputs_in([self.arguments, self.keywords])))

    def evaluate(self, function, values):
        return function(*resolve(self.arguments, values), **resolve(self.keywords, values))


class Script(Expression):
    """Lua statements with {0}, {1}, ... for the terms, and a Python function that does the same."""

    def __init__(self, lua, numpy, *terms):
        super().__init__(list(terms), rules={"numpy": numpy, "lua": "{}", "lists": False})
        self.template = lua

    def lua(self, name, names, random):
        return self.template.format(*(spell(term, names) for term in self.arguments))


class Call(Expression):
    """A call of the entry's function, spelled in any of the ways that tnp accepts."""

    def __init__(self, *arguments, **keywords):
        super().__init__(
            [argument for argument in arguments if argument is not OMIT],
            {key: value for key, value in keywords.items() if value is not OMIT},
        )

    def lua(self, name, names, random):
        arguments, keywords = list(self.arguments), dict(self.keywords)
        for key in positional_parameters(name)[len(arguments) :]:
            # A last empty table would mean "no keywords".
            if key not in keywords or keywords[key] == () or random.random() < 0.5:
                break
            arguments.append(keywords.pop(key))
        spelled = [spell(term, names) for term in arguments + ([keywords] if keywords else [])]

        name = LUA_NAMES.get(name, name)
        can_be_method = (
            spelled[:1] == ["a"] and "." not in name and name not in PROPERTIES | NOT_METHODS
        )
        if can_be_method and random.random() < 0.25:
            return f"a:{name}({', '.join(spelled[1:])})"
        return f"tnp.{name}({', '.join(spelled)})"


def numpy_function(name):
    return reduce(getattr, name.split("."), np)


def positional_parameters(name):
    try:
        parameters = inspect.signature(numpy_function(name)).parameters.values()
    except (AttributeError, ValueError):
        return []
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
