"""Runs NumPy's own tests and docstring examples, and notes each distinct call with its answer."""

import contextlib
import doctest
import hashlib
import importlib
import io
import pickle
import random
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

# The modules that test numeric functions. The others are about strings, dates, records, masks,
# array methods and the C interface.
TEST_MODULES = {
    "_core": """ufunc umath numeric einsum function_base shape_base umath_complex item_selection
        half api regression""",
    "lib": """function_base nanfunctions arraypad arraysetops histograms index_tricks packbits
        polynomial shape_base stride_tricks twodim_base type_check ufunclike regression""",
    "linalg": "linalg regression",
    "fft": "pocketfft helper",
}
DOCSTRINGS = "docstrings"
SOURCES = [f"{folder}/{name}" for folder, names in TEST_MODULES.items() for name in names.split()]
SOURCES.append(DOCSTRINGS)
PYTEST_OPTIONS = "--assert=plain --tb=no --capture=no -p no:cacheprovider -p no:warnings".split()

DTYPES = [
    np.dtype(name)
    for name in """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64
    float16 float32 float64 complex64 complex128""".split()
]
MOST_ELEMENTS = 2**20
UFUNC_METHODS = {"reduce", "accumulate", "reduceat", "outer", "at"}
WRITERS = {"put", "putmask", "place", "copyto", "fill_diagonal", "put_along_axis"}
ABOUT_ADDRESSES = {"shares_memory", "may_share_memory"}


class Unwritable(Exception):
    """The call involves something other than numeric arrays and plain values."""


@dataclass
class Call:
    name: str
    arguments: tuple
    keywords: dict
    result: object
    source: str


def is_shared(dtype):
    """The kind comes first, as comparing some of the tests' own types crashes NumPy."""
    return dtype.kind in tuple("biufc") and dtype in DTYPES


def frozen(value):
    """A copy that later writes cannot change."""
    kind = type(value)
    if value is None or kind in (bool, float, complex, str, slice):
        return value
    if kind is int and -(2**63) <= value < 2**64:
        return value
    if kind is np.ndarray or isinstance(value, np.number | np.bool):
        if is_shared(value.dtype) and value.size <= MOST_ELEMENTS:
            return value.copy("A")
    elif isinstance(value, list | tuple | range) and len(value) <= MOST_ELEMENTS:
        return (list if kind is list else tuple)(frozen(item) for item in value)
    elif isinstance(value, np.dtype) and is_shared(value):
        return value
    elif kind is type and (value in (bool, int, float, complex) or issubclass(value, np.generic)):
        return value
    raise Unwritable


class Recorder:
    def __init__(self):
        self.calls = {}
        self.is_busy = False
        self.source = ""

    def call(self, name, function, arguments, keywords):
        caller = sys._getframe(2).f_globals.get("__name__", "")
        if self.is_busy or not (
            caller == DOCSTRINGS or caller.rpartition(".")[2].startswith("test_")
        ):
            return function(*arguments, **keywords)
        self.is_busy = True
        try:
            return self.note(name, function, arguments, keywords)
        finally:
            self.is_busy = False

    def note(self, name, function, arguments, keywords):
        try:
            given = frozen(arguments), {key: frozen(value) for key, value in keywords.items()}
            digest = hashlib.sha1(pickle.dumps((name, given))).digest()
        except (Unwritable, RecursionError):
            digest = None
        result = function(*arguments, **keywords)
        if digest and digest not in self.calls:
            writes = arguments and (name in WRITERS or name.endswith(".at"))
            with contextlib.suppress(Unwritable):
                answer = frozen(arguments[0] if writes else result)
                self.calls[digest] = Call(name, *given, answer, self.source)
        return result

    def pytest_runtest_setup(self, item):
        self.begin(item.nodeid)

    def begin(self, source):
        self.source = source
        random.seed(0)
        np.random.seed(0)


class Recorded:
    """Stands in for one of NumPy's functions."""

    def __init__(self, recorder, name, function):
        vars(self).update(_recorder=recorder, _name=name, __wrapped__=function)
        vars(self).update(__doc__=function.__doc__, __module__="numpy")

    def __call__(self, /, *arguments, **keywords):
        return self._recorder.call(self._name, self.__wrapped__, arguments, keywords)

    def __getattr__(self, attribute):
        value = getattr(self.__wrapped__, attribute)
        if attribute in UFUNC_METHODS:
            return Recorded(self._recorder, f"{self._name}.{attribute}", value)
        return value

    # Tests pick ufuncs out of lists, and look for them there.
    __class__ = property(lambda self: type(self.__wrapped__))

    def __eq__(self, other):
        return self.__wrapped__ is getattr(other, "__wrapped__", other) or self.__wrapped__ is other

    def __hash__(self):
        return hash(self.__wrapped__)

    def __repr__(self):
        return repr(self.__wrapped__)


def public_functions():
    for module, prefix in ((np, ""), (np.linalg, "linalg."), (np.fft, "fft.")):
        for name in module.__all__:
            value = vars(module).get(name)
            if callable(value) and not isinstance(value, type) and name != "test":
                yield module, name, prefix + name
    yield np.lib.stride_tricks, "sliding_window_view", "sliding_window_view"


def install(recorder):
    """Replaces each public function, also in the private modules from which tests import them."""
    for name in ("rational", "umath", "operand_flag", "struct_ufunc", "multiarray"):
        importlib.import_module(f"numpy._core._{name}_tests")  # their C code needs the real ufuncs
    private = [
        module
        for name, module in list(sys.modules.items())
        if name.startswith(("numpy.lib", "numpy._core")) and not name.endswith("_multiarray_umath")
    ]
    functions = []
    for module, name, full_name in public_functions():
        if name not in ABOUT_ADDRESSES:
            function = getattr(module, name)
            functions.append(Recorded(recorder, full_name, function))
            for holder in [module, *private]:
                if vars(holder).get(name) is function:
                    setattr(holder, name, functions[-1])
    default_rng = np.random.default_rng
    np.random.default_rng = lambda seed=0: default_rng(seed)
    return functions


def run_examples(recorder, function):
    recorder.begin(f"the docstring of {function._name}")
    names = {"__name__": DOCSTRINGS, "np": np}
    for example in doctest.DocTestParser().get_examples(function.__doc__ or ""):
        with contextlib.suppress(Exception):  # some need Matplotlib, and some show an error
            exec(example.source, names)


def record(source, folder):
    """The calls of one source, by digest. It changes NumPy, so it needs a process of its own."""
    recorder = Recorder()
    functions = install(recorder)
    warnings.simplefilter("ignore")
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()):
        if source == DOCSTRINGS:
            for function in functions:
                run_examples(recorder, function)
        else:
            package, name = source.split("/")
            path = Path(np.__file__).parent / package / "tests" / f"test_{name}.py"
            pytest.main([str(path), "-m", "not slow", *PYTEST_OPTIONS], [recorder])
    if not recorder.calls:
        raise RuntimeError(f"{source} made no calls")
    return recorder.calls
