/* Stops a script that goes on for too long. Counting instructions would halve Lua's speed and miss
 * a pattern that backtracks for ever, so a thread watches the script's processor time instead. */
#ifndef SCRIPT_WATCHDOG_H
#define SCRIPT_WATCHDOG_H

#include <lua.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

typedef struct {
  lua_State *lua;
  lua_Hook stop; /* is set to raise an error at the next instruction */
  const char *name;
  int64_t seconds;

  atomic_uint meals;
  atomic_bool expired;
  clockid_t clock;
  pthread_t thread;
  pthread_mutex_t lock;
  pthread_cond_t woken;
  bool running;
} Watchdog;

#define TIME_LIMIT_MESSAGE                                                                         \
  "stopped after %d s without finishing a planned step. Is there an endless loop? "                \
  "--time-limit raises the limit"

/* Call it on the script's thread, with the first four fields set. */
void watchdog_start(Watchdog *watchdog);
void watchdog_stop(Watchdog *watchdog);
/* Starts the time again. */
static inline void watchdog_feed(Watchdog *watchdog) {
  atomic_fetch_add_explicit(&watchdog->meals, 1, memory_order_relaxed);
}

#endif
