"""Exchanges DLPack tensors between real NumPy and tnp, with LuaJIT hosted in this process.

Needs LUA_PATH and LUA_CPATH to lead to tnp.
"""

import ctypes
import gc
import unittest
import weakref

import numpy as np

luajit = ctypes.CDLL("libluajit-5.1.so.2")
luajit.luaL_newstate.restype = ctypes.c_void_p
luajit.lua_tolstring.restype = ctypes.c_char_p
state = ctypes.c_void_p(luajit.luaL_newstate())
luajit.luaL_openlibs(state)

python = ctypes.pythonapi
python.PyCapsule_New.restype = ctypes.py_object
python.PyCapsule_GetPointer.restype = ctypes.c_void_p

# A capsule keeps the pointer to its name, so these must last.
FRESH = {False: b"dltensor", True: b"dltensor_versioned"}
CONSUMED = {False: b"used_dltensor", True: b"used_dltensor_versioned"}
KEYWORDS = {False: "{}", True: "{ versioned = true }"}

TYPES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64
complex64 complex128""".split()


def lua(code):
    """Runs a chunk, and gives its result as text."""
    failed = luajit.luaL_loadstring(state, code.encode()) or luajit.lua_pcall(state, 0, 1, 0)
    text = (luajit.lua_tolstring(state, -1, None) or b"").decode()
    luajit.lua_settop(state, 0)
    if failed:
        raise RuntimeError(text)
    return text


def give_to_lua(array, versioned=False):
    """Makes the array Lua's global `x`."""
    capsule = ctypes.py_object(array.__dlpack__(max_version=(1, 0) if versioned else None))
    address = python.PyCapsule_GetPointer(capsule, FRESH[versioned])
    lua(f"x = tnp.from_dlpack(ffi.cast('void *', {address}ULL), {KEYWORDS[versioned]})")
    python.PyCapsule_SetName(capsule, CONSUMED[versioned])


class LuaArray:
    """A Lua expression, in the form that numpy.from_dlpack takes."""

    def __init__(self, expression, versioned):
        self.expression, self.versioned = expression, versioned

    def __dlpack__(self, **_options):
        tensor = f"({self.expression}):to_dlpack {KEYWORDS[self.versioned]}"
        address = int(lua(f"return tostring(ffi.cast('uint64_t', {tensor}))").rstrip("UL"))
        return python.PyCapsule_New(ctypes.c_void_p(address), FRESH[self.versioned], None)

    def __dlpack_device__(self):
        return (1, 0)


def take_from_lua(expression, versioned=False):
    return np.from_dlpack(LuaArray(expression, versioned))


class Exchange(unittest.TestCase):
    def setUp(self):
        lua("ffi, tnp, x = require 'ffi', require 'tnp', nil; collectgarbage(); collectgarbage()")

    def test_every_type_and_layout_crosses_both_ways_without_a_copy(self):
        for name in TYPES:
            whole = (np.arange(24) % 5).astype(name).reshape(2, 3, 4)
            for array in whole, whole.T, whole[::-1, 1:, ::2], whole[1, 1, 1, ...], whole[:, :0]:
                with self.subTest(dtype=name, shape=array.shape):
                    give_to_lua(array)
                    self.assertEqual(lua("return x.dtype.name"), name)
                    copy = take_from_lua("tnp.copy(x)")
                    np.testing.assert_array_equal(copy, array, strict=True)
                    back = take_from_lua("x")
                    np.testing.assert_array_equal(back, array, strict=True)
                    self.assertEqual(np.shares_memory(back, array), array.size > 0)

    def test_a_versioned_tensor_says_whether_it_may_be_written(self):
        for writeable in True, False:
            array = np.arange(6.0).reshape(2, 3).T
            array.flags.writeable = writeable
            give_to_lua(array, versioned=True)
            self.assertEqual(
                lua("return tostring((pcall(x.assign, x, x)))"), str(writeable).lower()
            )
            back = take_from_lua("x", versioned=True)
            np.testing.assert_array_equal(back, array, strict=True)
            self.assertEqual(back.flags.writeable, writeable)
            self.assertTrue(np.shares_memory(back, array))

    def test_numpy_sees_what_lua_writes_into_its_array(self):
        array = np.zeros((2, 3), np.float32)
        give_to_lua(array[:, 1:])
        lua("x[2] = { 7, 8 }")
        self.assertEqual(array.tolist(), [[0, 0, 0], [0, 7, 8]])

    def test_numpy_sees_later_writes_to_an_array_of_lua_s(self):
        for length in 3, 100_000:
            lua(f"x = tnp.zeros({length})")
            array = take_from_lua("x")
            lua("x[-1] = 5; x = nil; collectgarbage(); collectgarbage()")
            self.assertEqual((array[-1], array.sum()), (5, 5))

    def test_lua_holds_a_numpy_array_until_its_last_view_is_collected(self):
        array = np.arange(6.0)
        watcher = weakref.ref(array)
        give_to_lua(array)
        del array
        lua("x = x['5:']; collectgarbage(); collectgarbage()")
        self.assertEqual(lua("return x:sum():item()"), "9")
        self.assertIsNotNone(watcher())
        lua("x = nil; collectgarbage(); collectgarbage()")
        self.assertIsNone(watcher())

    def test_numpy_holds_a_lua_array_until_it_lets_go(self):
        def live_bytes():
            return int(lua("collectgarbage(); collectgarbage(); return tnp.stats().live_bytes"))

        before = live_bytes()
        array = take_from_lua("tnp.ones(100000)")
        self.assertEqual(live_bytes(), before + array.nbytes)
        del array
        gc.collect()
        self.assertEqual(live_bytes(), before)


if __name__ == "__main__":
    unittest.main()
