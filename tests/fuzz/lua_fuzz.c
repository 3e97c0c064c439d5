/* A scenario's source: what Lua compiles must still compile once it is rewritten for formulas. */
#include <lauxlib.h>
#include <string.h>

#include "fuzz.h"
#include "script/formulas/rewrite.h"

/* The rewritten source is nested a little deeper and has two more locals. */
static bool is_at_limit_of_lua(const char *message) {
  return strstr(message, "too many") || strstr(message, "overflow");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Text source = fuzz_text(data, size);
  lua_State *lua = luaL_newstate();
  bool compiles = luaL_loadbufferx(lua, source.data, size, "=fuzz", "t") == LUA_OK;
  for (int is_library = 0; is_library < 2; is_library++) {
    bool is_rewritten = rewrite_load(lua, source.data, size, "=fuzz", is_library) == LUA_OK;
    const char *message = is_rewritten ? "" : lua_tostring(lua, -1);
    REQUIRE(is_rewritten == compiles || is_at_limit_of_lua(message) ||
            strstr(message, "are reserved"));
  }
  lua_close(lua);
  text_free(&source);
  return 0;
}
