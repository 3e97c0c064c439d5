/* Runs independent tasks on threads. */
#ifndef BASE_PARALLEL_H
#define BASE_PARALLEL_H

#include <stddef.h>

/* The cores that this process may use. */
size_t parallel_cores(void);

/* Calls task(context, i) for each i below count, starting them in order, and waits for all. */
void parallel_for(size_t count, size_t threads, void (*task)(void *context, size_t index),
                  void *context);

#endif
