/* mkstemp and its relatives, which libc implements with calls that can't be replaced. */
#include "overlay.h"

enum { RANDOM_LETTERS = 6, ATTEMPTS = 100 };

/* Linux before 3.17 has no getrandom. */
static long read_random(unsigned char *bytes, size_t size) {
  long result = KERNEL(getrandom, bytes, size, 0);
  if (result != -ENOSYS) return result;
  long file = KERNEL(open, "/dev/urandom", O_RDONLY | O_CLOEXEC);
  if (file < 0) return file;
  result = KERNEL(read, file, bytes, size);
  KERNEL(close, file);
  return result;
}

static long choose_name(char *template, int suffix_length) {
  static const char LETTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  unsigned char bytes[RANDOM_LETTERS] = {0};
  long result = read_random(bytes, sizeof bytes);
  char *letters = template + strlen(template) - suffix_length - RANDOM_LETTERS;
  for (int i = 0; i < RANDOM_LETTERS; i++) letters[i] = LETTERS[bytes[i] % (sizeof LETTERS - 1)];
  return result;
}

static bool is_template(const char *template, int suffix_length) {
  long start = (long)strlen(template) - suffix_length - RANDOM_LETTERS;
  return suffix_length >= 0 && start >= 0 && strspn(template + start, "X") >= RANDOM_LETTERS;
}

/* Makes a folder if `flags` is O_DIRECTORY, and otherwise opens a file. */
static long create_unique(char *template, int suffix_length, int flags) {
  if (!is_template(template, suffix_length)) return -EINVAL;
  long result = -EEXIST;
  for (int i = 0; i < ATTEMPTS && result == -EEXIST; i++) {
    if ((result = choose_name(template, suffix_length)) < 0) break;
    result = flags == O_DIRECTORY
                 ? overlay_mkdir(AT_FDCWD, template, S_IRWXU)
                 : overlay_open(AT_FDCWD, template,
                                (flags & ~O_ACCMODE) | O_RDWR | O_CREAT | O_EXCL, 0600);
  }
  return result;
}

EXPORT int mkostemps(char *template, int suffix_length, int flags) {
  return libc_int(create_unique(template, suffix_length, flags));
}

EXPORT int mkstemps(char *template, int suffix_length) {
  return libc_int(create_unique(template, suffix_length, 0));
}

EXPORT int mkostemp(char *template, int flags) {
  return libc_int(create_unique(template, 0, flags));
}

EXPORT int mkstemp(char *template) { return libc_int(create_unique(template, 0, 0)); }

EXPORT char *mkdtemp(char *template) {
  return libc_long(create_unique(template, 0, O_DIRECTORY)) < 0 ? NULL : template;
}

EXPORT FILE *tmpfile(void) {
  char name[] = P_tmpdir "/tmpfXXXXXX";
  int file = libc_int(create_unique(name, 0, 0));
  if (file < 0) return NULL;
  overlay_unlink(AT_FDCWD, name, 0);
  return fdopen(file, "w+b");
}

ALSO_NAMED(mkostemps, mkostemps64);
ALSO_NAMED(mkstemps, mkstemps64);
ALSO_NAMED(mkostemp, mkostemp64);
ALSO_NAMED(mkstemp, mkstemp64);
ALSO_NAMED(tmpfile, tmpfile64);
