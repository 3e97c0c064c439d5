/* Runs a user's command on the CUDA stand-in, and hands on the trace that it writes.
 *
 * The preloaded libraries and the Python package are unpacked into a scratch folder, and the
 * command starts with them on LD_PRELOAD and PYTHONPATH, in a session of its own.
 *
 * - standin/ has a file for each CUDA library, with the calls whose answers matter. To support
 *   another call, define it there or add a pattern to replacements.c.
 * - The stand-in's log sees each request and block of PyTorch's allocator, and names the operator
 *   from the C++ stack. origins.py reads the module and the line from the Python stack. There are
 *   no hooks on modules and no dispatch mode, since those change what PyTorch allocates.
 * - A step's events wait in the log until the step ends, because most categories depend on what a
 *   tensor outlives. They then come to a socket in the scratch folder (inbox.h). */
#ifndef RECORD_RECORD_H
#define RECORD_RECORD_H

#include "base/error.h"
#include "base/text.h"
#include "record/workspaces.h"

typedef struct {
  const char *name; /* NULL for a device that is only a capacity */
  int64_t capacity, outside;
  int64_t capability, processors; /* the capability as in 86 for 8.6 */
  const char *addresses;
} RecordDevice;

typedef struct {
  const char *const *command; /* ended by NULL */
  const char *trainer_job;    /* JSON for the script of `record trainer`, or NULL */
  RecordDevice device;
  const char *alloc_conf; /* NULL leaves it to the environment */
  int64_t world;          /* 0 leaves it to the command's launcher */
  int64_t rank;
  int64_t seed;
  int64_t steps; /* 0 for all */
  bool no_weights, no_values;
  int output; /* the descriptor that gets the command's standard output */
  int errors; /* and its standard error */
  struct {
    bool is_set;
    int64_t bytes;
  } workspaces[WORKSPACE_COUNT];
} RecordSettings;

typedef enum { RECORD_GO_ON, RECORD_ENOUGH, RECORD_FAULT } RecordReply;

typedef struct {
  void *context;
  /* A process begins its trace. False passes that process over. */
  bool (*begins)(void *context);
  RecordReply (*line)(void *context, const char *start, size_t size, Error *error);
  void (*note)(void *context, const char *sentence);
  void (*plan)(void *context, int64_t steps);
} RecordListener;

typedef enum {
  RECORD_EXITED,      /* by itself, with status 0 */
  RECORD_STOPPED,     /* the listener had enough */
  RECORD_INTERRUPTED, /* by Ctrl-C or another signal to oomsim */
  RECORD_CRASHED,     /* the command failed, and the Error says how */
  RECORD_FAILED,      /* the Error says why */
} RecordEnd;

/* No process of the command outlives this call. One thread at a time may make it. */
RecordEnd record_run(const RecordSettings *settings, const RecordListener *listener, Error *error);

#endif
