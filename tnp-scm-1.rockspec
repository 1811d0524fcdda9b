rockspec_format = "3.0"
package = "tnp"
version = "scm-1"

-- `luarocks make` builds the checkout. rocks/release writes a rockspec that names a git URL.
source = { url = "." }

description = {
  summary = "NumPy for LuaJIT, with gradients, compilation and vectorization, on the CPU and Vulkan",
  license = "MIT",
  labels = { "math", "luajit", "ffi" },
}

-- tnp runs on LuaJIT only, but a LuaRocks that itself runs on Lua 5.1 refuses to depend on "luajit".
dependencies = { "lua == 5.1" }

build = {
  type = "cmake",
  variables = {
    CMAKE_BUILD_TYPE = "Release",
    CMAKE_INSTALL_PREFIX = "$(PREFIX)",
    TNP_ROCK_LUADIR = "$(LUADIR)",
    TNP_ROCK_LIBDIR = "$(LIBDIR)",
  },
  copy_directories = {},
}
