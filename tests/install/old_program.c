/* A command for `oomsim record`, linked against the oldest glibc that the wheel is for. It changes
 * files through that glibc's entry points, and asks the stand-in for the card's name. */
#include <dirent.h>
#include <dlfcn.h>
#include <glob.h>
#include <gnu/libc-version.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition)

static void check(bool holds, const char *condition) {
  if (holds) return;
  perror(condition);
  exit(1);
}

static void change_files(void) {
  char temporary[] = "new/XXXXXX";
  FILE *file = fopen("kept.txt", "w");
  CHECK(file && fputs("abc", file) >= 0 && fclose(file) == 0);
  CHECK(mkdir("new", 0700) == 0);
  CHECK(mkstemp(temporary) >= 0);
  CHECK(rename("kept.txt", "new/moved") == 0);
  CHECK(symlink("moved", "new/link") == 0);
  CHECK(mknod("new/node", S_IFIFO | 0600, 0) == 0);
  CHECK(mkfifo("new/pipe", 0600) == 0);
}

static void read_changes(void) {
  struct stat status;
  struct dirent **items;
  glob_t found;
  CHECK(stat("kept.txt", &status) != 0);
  CHECK(stat("new/link", &status) == 0 && status.st_size == 3);
  CHECK(lstat("new/link", &status) == 0 && S_ISLNK(status.st_mode));
  CHECK(stat("new/node", &status) == 0 && S_ISFIFO(status.st_mode));
  CHECK(glob("new/*", 0, NULL, &found) == 0 && found.gl_pathc == 5);
  CHECK(scandir("new", &items, NULL, NULL) == 7);
}

int main(void) {
  change_files();
  read_changes();
  char card[64] = "";
  int (*get_name)(char *, int, int) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuDeviceGetName");
  CHECK(get_name && get_name(card, sizeof card, 0) == 0);
  printf("glibc %s sees its own files and a %s\n", gnu_get_libc_version(), card);
  return 0;
}
