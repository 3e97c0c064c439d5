/* The kernel's numbers and layouts that the headers of glibc 2.17 lack. The library is built with
 * those headers for the wheel, and then has to work on the newest system too. */
#ifndef RECORD_OVERLAY_OLD_HEADERS_H
#define RECORD_OVERLAY_OLD_HEADERS_H

#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#ifndef RENAME_EXCHANGE
#define RENAME_NOREPLACE 1
#define RENAME_EXCHANGE 2
#endif

#ifndef SYS_statx
#define SYS_statx 332
#endif

#ifndef STATX_TYPE
struct statx {
  char before_mode[28];
  uint16_t stx_mode;
  char before_mtime[82];
  struct {
    int64_t seconds, nanoseconds;
  } stx_mtime;
  char after_mtime[128];
};
#endif

_Static_assert(sizeof(struct statx) == 256 && __builtin_offsetof(struct statx, stx_mode) == 28 &&
                   __builtin_offsetof(struct statx, stx_mtime) == 112,
               "the kernel's layout");

#endif
