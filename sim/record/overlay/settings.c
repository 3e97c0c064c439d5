/* What the launcher has set up. It is read on first use, which may come before our constructor. */
#include "overlay.h"

static Path folder, scratch_tree;
static char writable[1 << 16]; /* paths that each end in a NUL, and then an empty one */

/* To go on would be to write to the user's files. */
static void give_up(void) {
  static const char MESSAGE[] =
      "oomsim: this process was stopped, since it could change your files. It was started by "
      "'oomsim record', but that recording has ended or OOMSIM_OVERLAY was changed.\n";
  KERNEL(write, STDERR_FILENO, MESSAGE, sizeof MESSAGE - 1);
  KERNEL(exit_group, 2);
}

/* bash replaces getenv with its own, which finds nothing this early. */
static const char *initial_variable(const char *prefix) {
  size_t length = strlen(prefix);
  for (char **item = environ; item && *item; item++)
    if (strncmp(*item, prefix, length) == 0) return *item + length;
  return NULL;
}

__attribute__((constructor)) static void load(void) {
  if (scratch_tree[0]) return;
  const char *value = initial_variable("OOMSIM_OVERLAY=");
  Path list;
  if (!value || path_join(folder, value, "") < 0 || path_join(list, folder, "/writable") < 0)
    give_up();
  long file = KERNEL(open, list, O_RDONLY | O_CLOEXEC);
  if (file < 0 || KERNEL(read, file, writable, sizeof writable - 2) < 0) give_up();
  KERNEL(close, file);
  path_join(scratch_tree, folder, "/files");
}

const char *settings_folder(void) {
  load();
  return folder;
}

const char *settings_scratch_tree(void) {
  load();
  return scratch_tree;
}

bool settings_is_writable(const char *path) {
  load();
  /* People keep checkpoints in /dev/shm. shm_open doesn't come this way, and still works. */
  if (path_is_within(path, "/dev") && !path_is_within(path, "/dev/shm")) return true;
  if (path_is_within(path, "/proc") || path_is_within(path, "/sys")) return true;
  for (const char *item = writable; *item; item += strlen(item) + 1)
    if (path_is_within(path, item)) return true;
  return false;
}
