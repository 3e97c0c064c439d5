/* Host memory and growing arrays. When the host has none left the program exits with status 2. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

/* NOLINTNEXTLINE(bugprone-sizeof-expression): the items may be pointers */
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

#define NEVER_NULL __attribute__((returns_nonnull))
NEVER_NULL void *memory_zeroed(size_t count, size_t size);
NEVER_NULL void *memory_resize(void *memory, size_t count, size_t size);
NEVER_NULL void *memory_copy(const void *memory, size_t count, size_t size);
NEVER_NULL char *memory_copy_string(const char *string);
NEVER_NULL void *memory_reserve(void *items, size_t *capacity, size_t wanted, size_t size);

/* A growing array: `ARRAY(int) numbers = {0};`. Release it with free(numbers.items). */
#define ARRAY(type)                                                                                \
  struct {                                                                                         \
    type *items; /* NOLINT(bugprone-macro-parentheses): a type takes none */                       \
    size_t count, capacity;                                                                        \
  }

/* NOLINTBEGIN(bugprone-sizeof-expression): the items may be pointers */
#define ARRAY_RESERVE(array, wanted)                                                               \
  ((array).items && (wanted) <= (array).capacity                                                   \
       ? (void)0                                                                                   \
       : (void)((array).items = memory_reserve((array).items, &(array).capacity, (wanted),         \
                                               sizeof *(array).items)))

/* Gives an array that was copied by assignment items of its own. */
#define ARRAY_DETACH(array)                                                                        \
  ((array).capacity = (array).count,                                                               \
   (array).items = memory_copy((array).items, (array).count, sizeof *(array).items))

#define ARRAY_SORT(array, compare)                                                                 \
  ((array).count ? qsort((array).items, (array).count, sizeof *(array).items, compare) : (void)0)
/* NOLINTEND(bugprone-sizeof-expression) */

#define ARRAY_PUSH(array, ...)                                                                     \
  (ARRAY_RESERVE(array, (array).count + 1), (array).items[(array).count] = (__VA_ARGS__),          \
   (void)(array).count++)

/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
