/* Unit tests in C: `TEST(name) { CHECK(...); }` in any file of tests/unit/. */
#ifndef HARNESS_TEST_H
#define HARNESS_TEST_H

#include <stdbool.h>
#include <stdint.h>

void test_register(const char *file, const char *name, void (*body)(void));

/* Each notes a failure in the running test, which goes on, and returns whether it held. */
bool test_check(bool held, const char *file, int line, const char *claim);
bool test_check_equal(int64_t got, int64_t wanted, const char *file, int line, const char *claim);
bool test_check_text(const char *got, const char *wanted, bool whole, const char *file, int line);

/* A seeded number from 0 to bound - 1. */
uint64_t test_random(uint64_t *seed, uint64_t bound);

#define TEST(name)                                                                                 \
  static void name(void);                                                                          \
  __attribute__((constructor)) static void register_##name(void) {                                 \
    test_register(__FILE__, #name, name);                                                          \
  }                                                                                                \
  static void name(void)

#define CHECK(claim) test_check((claim), __FILE__, __LINE__, #claim)
#define CHECK_EQUAL(got, wanted)                                                                   \
  test_check_equal((int64_t)(got), (int64_t)(wanted), __FILE__, __LINE__, #got)
#define CHECK_TEXT(got, wanted) test_check_text((got), (wanted), true, __FILE__, __LINE__)
#define CHECK_CONTAINS(got, wanted) test_check_text((got), (wanted), false, __FILE__, __LINE__)

#endif
