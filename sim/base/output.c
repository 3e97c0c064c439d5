#include "base/output.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

enum { MOST_DRAFTS = 16 };
static _Atomic(char *) drafts[MOST_DRAFTS];

static void remove_drafts(void) {
  for (size_t i = 0; i < MOST_DRAFTS; i++) {
    char *draft = drafts[i];
    if (draft) unlink(draft);
  }
}

static void on_fatal_signal(int number) {
  remove_drafts();
  signal(number, SIG_DFL);
  raise(number);
}

static void guard_drafts(void) {
  static bool guarded;
  static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ};
  if (guarded) return;
  guarded = true;
  atexit(remove_drafts);
  for (size_t i = 0; i < COUNT_OF(SIGNALS); i++) {
    struct sigaction action = {.sa_handler = on_fatal_signal}, before;
    sigaction(SIGNALS[i], NULL, &before);
    if (before.sa_handler != SIG_IGN) sigaction(SIGNALS[i], &action, NULL);
  }
}

static void replace_draft(const char *old, char *new) {
  size_t i = 0;
  while (i < MOST_DRAFTS && drafts[i] != old) i++;
  if (i < MOST_DRAFTS) drafts[i] = new;
}

static FILE *open_draft(Output *output) {
  static int serial;
  Text draft = {0};
  text_printf(&draft, "%s.%ld-%d.part", output->path, (long)getpid(), serial++);
  output->draft = draft.data;
  guard_drafts();
  replace_draft(NULL, output->draft);
  return fopen(output->draft, "wbx");
}

/* Standard output or error, if it is redirected to this file; otherwise -1. */
static int stream_into(const struct stat *file) {
  struct stat status;
  for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
    if (fstat(stream, &status) == 0 && status.st_dev == file->st_dev &&
        status.st_ino == file->st_ino)
      return stream;
  return -1;
}

/* Replacing the file behind /dev/stdout would lose all else that it holds and gets. */
static FILE *open_existing(Output *output, const struct stat *status) {
  if (!S_ISREG(status->st_mode)) return fopen(output->path, "wb");
  int stream = stream_into(status);
  if (stream >= 0) return fdopen(dup(stream), "wb");
  FILE *draft = open_draft(output);
  if (draft) fchmod(fileno(draft), status->st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
  return draft;
}

bool output_open(Output *output, const char *path, Error *error) {
  struct stat status;
  bool exists = stat(path, &status) == 0;
  /* Write through a link, not over it. */
  char *target = exists && S_ISREG(status.st_mode) ? realpath(path, NULL) : NULL;
  *output = (Output){.path = target ? target : memory_copy_string(path)};
  if (*path) output->stream = exists ? open_existing(output, &status) : open_draft(output);
  if (output->stream) return true;
  error_format(error, "%s: can't write it: %s", path, strerror(errno));
  output_discard(output);
  return false;
}

bool output_commit(Output *output, Error *error) {
  bool written = !ferror(output->stream);
  written &= fclose(output->stream) == 0;
  output->stream = NULL;
  written = written && (!output->draft || rename(output->draft, output->path) == 0);
  if (!written) error_format(error, "%s: can't write it: %s", output->path, strerror(errno));
  output_discard(output);
  return written;
}

void output_discard(Output *output) {
  if (output->stream) fclose(output->stream);
  if (output->draft) {
    unlink(output->draft);
    replace_draft(output->draft, NULL);
  }
  free(output->draft);
  free(output->path);
  *output = (Output){0};
}

bool output_write_text(const char *path, const Text *text, Error *error) {
  Output output;
  if (!output_open(&output, path, error)) return false;
  fwrite(text_string(text), 1, text->size, output.stream);
  return output_commit(&output, error);
}
