/* A library, loaded with LD_PRELOAD, that keeps a recorded script from changing the user's files.
 *
 * The script sees the user's files with its own changes on top. The changes live in the scratch
 * tree, $OOMSIM_OVERLAY/files, each at the path that the script knows it by. That tree holds:
 *
 *   - a file or link that the script made, or the copy of one that it changed;
 *   - a link to DELETED, which hides the user's file of that name;
 *   - a link to ORIGIN_MARK and a path, which stands for a file of the user's that was renamed;
 *   - a folder. If it has a link named ORIGIN_NAME, the user's folder that this names shows
 * through.
 *
 * So a rename never copies data, and all state is on disk, where every process sees it. The folders
 * listed in $OOMSIM_OVERLAY/writable, which are caches, are written in place.
 *
 * Functions here return a negative errno on failure, as the kernel does. They call the kernel
 * directly, and all but listing.c avoid malloc, as they also run between vfork and exec. */
#ifndef RECORD_OVERLAY_OVERLAY_H
#define RECORD_OVERLAY_OVERLAY_H

#undef _FORTIFY_SOURCE /* it would define the functions that this library replaces */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define _GNU_SOURCE
/* Before 2.33, glibc's headers turn stat and mknod into calls of __xstat and __xmknod. Both kinds
 * are defined here, and would call each other without end. */
#define __NO_INLINE__ 1
/* NOLINTEND(bugprone-reserved-identifier) */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "old_headers.h"

#define ORIGIN_MARK "\001"
#define DELETED ORIGIN_MARK "deleted"
#define ORIGIN_NAME ".oomsim-origin"

#define EXPORT __attribute__((visibility("default")))
/* Exports `name` as `other` too. On x86-64 the functions that end in 64 are the same ones. */
#define ALSO_NAMED(name, other) __asm__(".globl " #other "\n.set " #other ", " #name)
/* The function that this library's `name` replaces. */
#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

/* KERNEL(name, arguments...) makes a system call. */
#define KERNEL(name, ...) KERNEL_PADDED(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define KERNEL_PADDED(number, a, b, c, d, e, f, ...)                                               \
  kernel_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline long kernel_call(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}

/* Turns the kernel's way of failing into libc's. */
static inline long libc_long(long result) {
  if (result >= 0 || result < -4095) return result;
  errno = (int)-result;
  return -1;
}

static inline int libc_int(long result) { return (int)libc_long(result); }

/* libc declares most arguments as never null, which lets the compiler drop a plain test. Callers
 * pass null all the same: Rust does, to learn whether the kernel has statx. */
static inline bool is_null(const void *volatile pointer) { return !pointer; }

#pragma GCC visibility push(hidden)

/* ---- settings.c ---- */

const char *settings_folder(void);
const char *settings_scratch_tree(void);
bool settings_is_writable(const char *path);

/* ---- paths.c ---- */

typedef char Path[PATH_MAX];

/* Writes the two strings, one after the other. `first` may be `out`. */
long path_join(Path out, const char *first, const char *second);
bool path_is_within(const char *path, const char *folder);
void path_remove_last(Path path);
/* Like readlink, but it ends the text with a NUL. */
long path_read_link(const char *link, Path target);
/* Where the kernel has the descriptor's file, or the working directory for AT_FDCWD. */
long path_of_descriptor(int descriptor, Path out);
void path_strip_scratch_tree(Path path);

/* ---- lookup.c ---- */

typedef enum {
  PLACE_NOWHERE,  /* no such file, in a folder that exists */
  PLACE_ORIGINAL, /* the user's file, to be read only */
  PLACE_SCRATCH,
  PLACE_DIRECT, /* in a cache, /proc or the like, whether it exists or not */
} Place;

typedef struct {
  Path path;    /* as the script sees it: absolute, without links, and "" for the root */
  Path scratch; /* where its copy is, or would be */
  Path origin;  /* the user's file that shows at `path` */
  bool has_origin, ends_in_slash;
  Place place;
} Entry;

/* Finds a path as the *at functions do. `flags` may hold AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH. */
long lookup(int folder, const char *path, int flags, Entry *entry);
/* The same, and a file that isn't there is an error. */
long lookup_existing(int folder, const char *path, int flags, Entry *entry);
/* The path to give the kernel in order to read the entry. */
const char *entry_file(const Entry *entry);
/* Whether it is a folder of the user's, under its own name, in which the script changed something.
 */
bool entry_is_merged_in_place(const Entry *entry);
/* Its S_IFMT bits, or 0 if it doesn't exist. */
mode_t entry_type(const Entry *entry);

/* ---- scratch.c: all but the first need the lock ---- */

typedef struct {
  long descriptor;
  uint64_t signal_mask;
} Lock;

/* Held by one thread of one process at a time, from looking a name up until it has been changed. */
Lock scratch_lock(void);
void scratch_unlock(Lock lock);
/* A free name at which to build a file, which scratch_commit then moves into place in one step. */
void scratch_staging(Path staging);
long scratch_commit(const char *staging, Entry *entry);
/* Makes the entry's folder in the scratch tree, if the user may write to that folder. */
long scratch_prepare_parent(const Entry *entry);
/* Gives an entry of the user's a name in the scratch tree, without copying its data. */
long scratch_refer(Entry *entry);
/* Makes the entry safe to change. */
long scratch_copy(Entry *entry, bool with_data);
/* Copies a file or a link to a path that is free. */
long scratch_copy_file(const char *from, const char *to);
/* Removes a file or an empty folder from the script's view. */
long scratch_remove(const Entry *entry);

/* ---- listing.c ---- */

/* Calls `visit` for each name that the kernel has in a folder, until it returns something but 0. */
struct dirent;
typedef long Visitor(const struct dirent *item, void *context);
long listing_visit_kernel(const char *folder, Visitor *visit, void *context);
bool listing_is_empty(const Entry *folder);

/* ---- the calls that syscall() also offers ---- */

long overlay_open(int folder, const char *path, int flags, mode_t mode);
long overlay_stat(int folder, const char *path, struct stat *status, int flags);
long overlay_statx(int folder, const char *path, int flags, unsigned mask, struct statx *status);
long overlay_mkdir(int folder, const char *path, mode_t mode);
long overlay_unlink(int folder, const char *path, int flags);
long overlay_rename(int from_folder, const char *from, int to_folder, const char *to,
                    unsigned flags);

/* A Maker makes something new at the path that it is given, which overlay_make chooses. */
typedef long Maker(const char *file, const void *context);
long overlay_make(int folder, const char *path, Maker *make, const void *context);
/* Creates or copies a file as open would, for libc to open it by the name that entry_file gives. */
long overlay_prepare_open(const char *path, int flags, mode_t mode, Entry *entry);
/* Looks up a folder that is to be held open, or to be the working directory. */
const char *overlay_folder_to_hold(Entry *entry);

#pragma GCC visibility pop

#endif
