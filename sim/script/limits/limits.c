#include "script/limits/limits.h"

#include <time.h>

#include "script/host.h"

enum { WORK_BETWEEN_CHECKS = 1 << 18 };

#define ADVICE " without finishing a step. Is there an endless loop? --time-limit "

static double processor_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void limits_restart(Limits *limits) {
  limits->work = 0;
  limits->next_check = WORK_BETWEEN_CHECKS;
  if (limits->seconds) limits->began = processor_seconds();
}

static bool is_past_limit(const Limits *limits) {
  if (!limits->seconds) return limits->work > MOST_WORK;
  return processor_seconds() - limits->began > (double)limits->seconds;
}

static void check(lua_State *lua) {
  Limits *limits = &host_of(lua)->limits;
  limits->next_check = limits->work + WORK_BETWEEN_CHECKS;
  limits->is_reached |= is_past_limit(limits);
  if (!limits->is_reached) return;
  limits->next_check = 0;
  if (limits->seconds)
    lua_pushfstring(lua, "stopped after %d s" ADVICE "raises the limit", (int)limits->seconds);
  else
    lua_pushliteral(lua, "stopped after 500 million operations" ADVICE "SECONDS gives it longer");
  lua_error(lua);
}

/* A hook halves Lua's speed, so it is set for one instruction only. */
static void check_from_hook(lua_State *lua, lua_Debug *frame) {
  (void)frame;
  lua_sethook(lua, NULL, 0, 0);
  check(lua);
}

static bool is_check_due(Limits *limits, int64_t work) {
  limits->work += LESSER(work, 2 * (int64_t)MOST_WORK);
  return limits->work >= limits->next_check;
}

void limits_add(Limits *limits, int64_t work) {
  if (is_check_due(limits, work) && limits->lua && !limits->is_reached)
    lua_sethook(limits->lua, check_from_hook, LUA_MASKCOUNT, 1);
}

void limits_spend(lua_State *lua, int64_t work) {
  if (is_check_due(&host_of(lua)->limits, work)) check(lua);
}
