/* What a scenario or a recording says about the job that was run. The engine only carries it. */
#ifndef ENGINE_ABOUT_H
#define ENGINE_ABOUT_H

#include "base/scalar.h"
#include "base/string_list.h"

/* What offloading keeps in the host's memory. */
typedef struct {
  int64_t ranks_per_node; /* 0 when nothing is offloaded */
  NamedScalars parts;     /* one rank's bytes, by what they hold */
} HostMemory;

/* A string is NULL when it wasn't given. */
typedef struct {
  char *gpu, *torch, *alloc_conf;      /* as the options spell them */
  double memory_fraction;              /* 0 when that option wasn't given */
  int64_t least_outside, most_outside; /* the range of a default; both 0 when it was given */
  NamedScalars options;                /* all of them, with their defaults filled in */
  Strings notes;                       /* the assumptions, as sentences */
  HostMemory host_memory;
  int64_t leading_notes;    /* so many of the first notes belong right under the verdict */
  bool capacity_is_assumed; /* a snapshot that gives no hint of its GPU has no headroom to tell */
} About;

/* Reads the table that models/runtime/device.lua makes. */
About about_from_json(const cJSON *table);
void about_free(About *about);

int64_t host_memory_per_rank(const HostMemory *memory);

#endif
