/* Runs the C tests, then the given Lua test files: run-tests OOMSIM FILTER [FILE.lua...] */
#include <inttypes.h>
#include <lauxlib.h>
#include <lualib.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "script/values.h"
#include "test.h"

typedef struct {
  const char *file, *name;
  void (*body)(void);
} Test;

static ARRAY(Test) tests;
static const char *filter;
static int passed, failed, faults;

void test_register(const char *file, const char *name, void (*body)(void)) {
  ARRAY_PUSH(tests, (Test){file, name, body});
}

bool test_check(bool held, const char *file, int line, const char *claim) {
  if (!held) printf("%s:%d: %s\n", file, line, claim);
  faults += !held;
  return held;
}

bool test_check_equal(int64_t got, int64_t wanted, const char *file, int line, const char *claim) {
  if (test_check(got == wanted, file, line, claim)) return true;
  printf("  got %" PRId64 ", wanted %" PRId64 "\n", got, wanted);
  return false;
}

bool test_check_text(const char *got, const char *wanted, bool whole, const char *file, int line) {
  bool held = got && (whole ? strcmp(got, wanted) == 0 : strstr(got, wanted) != NULL);
  if (test_check(held, file, line, "the text differs")) return true;
  printf("  got    %s\n  wanted %s\n", got ? got : "NULL", wanted);
  return false;
}

uint64_t test_random(uint64_t *seed, uint64_t bound) { return hash_mix(++*seed) % bound; }

static bool is_selected(const char *file, const char *name) {
  return strstr(file, filter) || strstr(name, filter);
}

static void count_result(const char *file, const char *name, bool held) {
  if (!held) printf("FAIL %s: %s\n", file, name);
  passed += held;
  failed += !held;
  fflush(stdout);
}

static bool call_protected(lua_State *lua) {
  if (lua_pcall(lua, 0, 0, 0) == LUA_OK) return true;
  printf("%s\n", luaL_tolstring(lua, -1, NULL));
  return false;
}

/* host.test(name, body) */
static int host_test(lua_State *lua) {
  const char *file = lua_tostring(lua, lua_upvalueindex(1)), *name = luaL_checkstring(lua, 1);
  if (is_selected(file, name)) count_result(file, name, call_protected(lua));
  return 0;
}

/* host.decode(json) */
static int host_decode(lua_State *lua) {
  size_t size;
  const char *text = luaL_checklstring(lua, 1, &size);
  Error error;
  cJSON *document = json_parse(text, size, 1, &error);
  if (!document) return luaL_error(lua, "%s in: %s", error.message, text);
  values_push(lua, document);
  cJSON_Delete(document);
  return 1;
}

static void run_lua_file(const char *file, const char *program) {
  static const luaL_Reg HOST[] = {{"test", host_test}, {"decode", host_decode}, {NULL, NULL}};
  lua_State *lua = luaL_newstate();
  luaL_openlibs(lua);
  luaL_getsubtable(lua, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  lua_newtable(lua);
  lua_pushstring(lua, file);
  luaL_setfuncs(lua, HOST, 1);
  lua_pushstring(lua, program);
  lua_setfield(lua, -2, "program");
  lua_setfield(lua, -2, "host");
  bool loaded = luaL_loadfile(lua, file) == LUA_OK;
  if (!loaded) printf("%s\n", lua_tostring(lua, -1));
  if (!loaded || !call_protected(lua)) count_result(file, "(the file itself)", false);
  lua_close(lua);
}

int main(int count, char **words) {
  char *program = count >= 3 ? realpath(words[1], NULL) : NULL;
  if (!program) {
    fputs("usage: run-tests OOMSIM FILTER [FILE.lua...]\n", stderr);
    return 2;
  }
  /* A shell starts background jobs with Ctrl-C ignored, and the programs under test would be too.
   */
  signal(SIGINT, SIG_DFL);
  filter = words[2];
  for (size_t i = 0; i < tests.count; i++) {
    const Test *test = &tests.items[i];
    if (!is_selected(test->file, test->name)) continue;
    faults = 0;
    test->body();
    count_result(test->file, test->name, faults == 0);
  }
  for (int i = 3; i < count; i++) run_lua_file(words[i], program);
  free(program);
  printf("%d passed, %d failed\n", passed, failed);
  return failed || !passed;
}
