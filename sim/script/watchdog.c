#include "script/watchdog.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

enum { NAP_NANOSECONDS = 100000000, GRACE_SECONDS = 2 };

static double seconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void nap(Watchdog *watchdog) {
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_nsec += NAP_NANOSECONDS;
  until.tv_sec += until.tv_nsec / 1000000000;
  until.tv_nsec %= 1000000000;
  pthread_cond_timedwait(&watchdog->woken, &watchdog->lock, &until);
}

/* Lua can't be interrupted inside one of its C functions, so the program has to end from here. */
static void give_up(const Watchdog *watchdog) {
  Text name = {0};
  text_add_printable(&name, watchdog->name);
  fprintf(stderr, "oomsim: %s: " TIME_LIMIT_MESSAGE "\n", text_string(&name),
          (int)watchdog->seconds);
  text_free(&name);
  exit(2); /* NOLINT(concurrency-mt-unsafe): the other threads have nothing to save */
}

static void *watch(void *context) {
  Watchdog *watchdog = context;
  unsigned meals = 0;
  double fed_at = seconds_on(watchdog->clock);
  pthread_mutex_lock(&watchdog->lock);
  for (; watchdog->running; nap(watchdog)) {
    double now = seconds_on(watchdog->clock);
    if (meals != watchdog->meals) fed_at = now;
    meals = watchdog->meals;
    double over = now - fed_at - (double)watchdog->seconds;
    if (over > GRACE_SECONDS) give_up(watchdog);
    if (over > 0 && !atomic_exchange(&watchdog->expired, true))
      lua_sethook(watchdog->lua, watchdog->stop, LUA_MASKCOUNT, 1);
  }
  pthread_mutex_unlock(&watchdog->lock);
  return NULL;
}

void watchdog_start(Watchdog *watchdog) {
  watchdog->clock = CLOCK_MONOTONIC;
#if defined(_POSIX_THREAD_CPUTIME) && _POSIX_THREAD_CPUTIME >= 0
  pthread_getcpuclockid(pthread_self(), &watchdog->clock);
#endif
  pthread_mutex_init(&watchdog->lock, NULL);
  pthread_cond_init(&watchdog->woken, NULL);
  watchdog->running = true;
  if (pthread_create(&watchdog->thread, NULL, watch, watchdog) != 0) watchdog->running = false;
}

void watchdog_stop(Watchdog *watchdog) {
  pthread_mutex_lock(&watchdog->lock);
  bool was_running = watchdog->running;
  watchdog->running = false;
  pthread_cond_signal(&watchdog->woken);
  pthread_mutex_unlock(&watchdog->lock);
  if (was_running) pthread_join(watchdog->thread, NULL);
  pthread_cond_destroy(&watchdog->woken);
  pthread_mutex_destroy(&watchdog->lock);
}
