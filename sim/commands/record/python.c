#include "commands/record/python.h"

#include <dirent.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

static bool holds(const char *folder, const char *name) {
  Text path = {0};
  text_printf(&path, "%s/%s", folder, name);
  bool exists = access(path.data, F_OK) == 0;
  text_free(&path);
  return exists;
}

static bool is_environment(const char *prefix) {
  return (holds(prefix, "pyvenv.cfg") || holds(prefix, "conda-meta")) &&
         holds(prefix, "bin/python3");
}

static bool has_pytorch(const char *prefix) {
  Text lib = {0};
  text_printf(&lib, "%s/lib", prefix);
  DIR *folder = opendir(lib.data);
  bool found = false;
  for (const struct dirent *entry; folder && !found && (entry = readdir(folder));) {
    Text package = {0};
    text_printf(&package, "%s/site-packages/torch", entry->d_name);
    found = starts_with(entry->d_name, "python") && holds(lib.data, package.data);
    text_free(&package);
  }
  if (folder) closedir(folder);
  text_free(&lib);
  return found;
}

char *python_default(void) {
  char *program = realpath("/proc/self/exe", NULL);
  const char *prefix = program ? dirname(dirname(program)) : NULL;
  Text python = {0};
  if (prefix && is_environment(prefix) && has_pytorch(prefix))
    text_printf(&python, "%s/bin/", prefix);
  text_add(&python, "python3");
  free(program);
  return python.data;
}
