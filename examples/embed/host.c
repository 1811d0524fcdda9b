/* A program that hosts LuaJIT. It lends its stereo samples to a script, which changes them where
 * they are, and then reads the arrays that the script returns. Usage: host SCRIPT */
#include <stdbool.h>
#include <stdio.h>

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <tnp.h>

enum { FRAMES = 4800, CHANNELS = 2, PERIOD = 48 };

static float samples[FRAMES][CHANNELS];

/* Two sawtooth waves, both too quiet. */
static void synthesize(void) {
  for (int frame = 0; frame < FRAMES; frame++) {
    float ramp = 2.0F * (float)(frame % PERIOD) / PERIOD - 1;
    samples[frame][0] = 0.5F * ramp;
    samples[frame][1] = 0.125F * ramp;
  }
}

static bool fail(const char *message) {
  (void)fprintf(stderr, "host: %s\n", message);
  return false;
}

/* The array at this place of the stack, or NULL. It is valid for as long as Lua holds it. */
static const tnp_array *to_array(lua_State *lua, int index) {
  if (luaL_dostring(lua, "return require('tnp').is_array") != LUA_OK)
    return NULL;
  lua_pushvalue(lua, index);
  bool is_array = lua_pcall(lua, 1, 1, 0) == LUA_OK && lua_toboolean(lua, -1);
  lua_pop(lua, 1);
  return is_array ? lua_topointer(lua, index) : NULL;
}

static bool is_float_vector(const tnp_array *array) {
  return array && tnp_array_dtype(array) == TNP_FLOAT32 && tnp_array_ndim(array) == 1;
}

/* tnp_array_read copies, from any layout and any device. */
static bool print_gains(const tnp_array *array) {
  float gains[CHANNELS];
  if (!is_float_vector(array) || tnp_array_shape(array)[0] != CHANNELS)
    return fail("the first result must hold a float32 for each channel");
  if (tnp_array_read(array, gains, sizeof gains) != TNP_OK)
    return fail(tnp_last_error());
  printf("gains: %g and %g\n", gains[0], gains[1]);
  return true;
}

/* tnp_array_data does not copy, so the strides matter. */
static bool print_channel(const tnp_array *array) {
  void *data;
  if (!is_float_vector(array) || tnp_array_shape(array)[0] < 2)
    return fail("the second result must be a float32 channel");
  if (tnp_array_data(array, &data) != TNP_OK)
    return fail(tnp_last_error());
  const float *channel = data;
  printf("right channel: %g, %g, ... (%s)\n", channel[0], channel[tnp_array_strides(array)[0]],
         channel == &samples[0][1] ? "the host's own memory" : "a copy");
  return true;
}

static bool run_script(lua_State *lua, const char *path) {
  if (luaL_loadfile(lua, path) != LUA_OK)
    return fail(lua_tostring(lua, -1));
  lua_pushlightuserdata(lua, samples);
  lua_pushinteger(lua, FRAMES);
  lua_pushinteger(lua, CHANNELS);
  if (lua_pcall(lua, 3, 2, 0) != LUA_OK)
    return fail(lua_tostring(lua, -1));
  return print_gains(to_array(lua, 1)) && print_channel(to_array(lua, 2));
}

int main(int argc, char **argv) {
  if (argc != 2)
    return !fail("usage: host SCRIPT");
  lua_State *lua = luaL_newstate();
  if (!lua)
    return !fail("out of memory");
  luaL_openlibs(lua);

  synthesize();
  printf("first frame before: %g, %g\n", samples[0][0], samples[0][1]);
  bool succeeded = run_script(lua, argv[1]);
  lua_close(lua);
  printf("first frame after: %g, %g\n", samples[0][0], samples[0][1]);
  return !succeeded;
}
