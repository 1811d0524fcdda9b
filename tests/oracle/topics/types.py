"""Questions about types and shapes, whose answers are Lua values."""

import numpy as np
from generator.draw import DTYPES
from generator.table import Plain, cases
from generator.terms import Call, Literal, Script, Source

NAME_OF = {"lua": "return {}.name", "result": lambda dtype: dtype.name, "lists": False}
KINDS = ["bool", "signed integer", "unsigned integer", "integral", "real floating"]
KINDS += ["complex floating", "numeric"]
FAMILIES = "number integer signedinteger unsignedinteger inexact floating complexfloating".split()


def any_dtype(draw):
    return draw.pick(*DTYPES)


@cases("promote_types", weight=4, **NAME_OF)
def promote_types(draw):
    return Call(any_dtype(draw), any_dtype(draw).name)


@cases("result_type", weight=4, **NAME_OF)
def result_type(draw):
    others = [draw.pick(any_dtype(draw), draw.array(()), 1, 0.5) for _ in range(draw.integer(0, 3))]
    return Call(draw.pick(any_dtype(draw), draw.array((1,))), *others)


@cases("can_cast", weight=4)
def can_cast(draw):
    casting = draw.maybe(draw.pick("no", "equiv", "safe", "same_kind", "same_kind", "unsafe"), 0.7)
    return Call(any_dtype(draw), any_dtype(draw), casting=casting)


@cases("issubdtype", weight=2)
def issubdtype(draw):
    family = draw.pick(*FAMILIES)
    abstract = Literal(getattr(np, family), Source(f"tnp.{family}"))
    return Call(any_dtype(draw), draw.pick(abstract, abstract, any_dtype(draw)))


@cases("isdtype", weight=2)
def isdtype(draw):
    kind = draw.pick(draw.pick(*KINDS), any_dtype(draw), (draw.pick(*KINDS), any_dtype(draw)))
    return Call(any_dtype(draw), kind)


def limit(function, draw, kinds, fields):
    field = draw.pick(*fields.split())
    return Script(
        f"return tnp.item(tnp.{function.__name__}({{0}}).{field})",
        lambda dtype: Plain(np.asarray(getattr(function(dtype), field)).item()),
        np.dtype("bool") if draw.mistake() else draw.dtype(kinds),
    )


@cases("finfo", weight=3)
def finfo(draw):
    fields = "bits eps epsneg max min tiny smallest_normal smallest_subnormal precision nmant"
    return limit(np.finfo, draw, "fc", fields)


@cases("iinfo", weight=2)
def iinfo(draw):
    return limit(np.iinfo, draw, "iu", "bits min max")


@cases("iscomplexobj isrealobj ndim shape")
def describe(draw):
    return Call(draw.array())


@cases("size")
def size(draw):
    x = draw.array()
    return Call(x, axis=draw.optional_axis(x))


@cases("isscalar", lists=False)
def isscalar(draw):
    return Call(draw.pick(draw.array(), draw.array(()), 1, 2.5, True, [1, 2]))
