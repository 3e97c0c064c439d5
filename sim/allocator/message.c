/* Each release's out-of-memory message, which users compare with theirs to the letter. */
#include <inttypes.h>
#include <stdio.h>

#include "allocator/internal.h"

typedef struct {
  char text[48];
} Figure;

/* A size moves to the next unit only above it, so 1 GiB is "1024.00 MiB". */
static Figure figure(int64_t bytes, const char *suffix) {
  Figure figure;
  int shift = bytes > 1 << 30 ? 30 : bytes > 1 << 20 ? 20 : 10;
  const char *unit = shift == 30 ? "GiB" : shift == 20 ? "MiB" : "KiB";
  if (bytes <= 1024)
    snprintf(figure.text, sizeof figure.text, "%" PRId64 " bytes%s", bytes, suffix);
  else
    snprintf(figure.text, sizeof figure.text, "%.2f %s%s", (double)bytes / (1 << shift), unit,
             suffix);
  return figure;
}

void allocator_oom_message(const Allocator *allocator, int64_t request, int device, char *message) {
  const AllocatorConfig *config = &allocator->config;
  const AllocatorStats *stats = &allocator->stats;
  Wording wording = config->release->wording;
  Figure tried = figure(segment_size_for(rounded_size(config, request)), "");
  Figure capacity = figure(config->capacity, ""), allocated = figure(stats->allocated, "");
  Figure spare = figure(config->capacity - config->outside - stats->reserved, "");
  Figure allowed = {""};
  if (config->memory_fraction > 0) allowed = figure(config_allowed(config), " allowed; ");
  if (wording == WORDING_SENTENCES)
    snprintf(message, OOM_MESSAGE_SIZE,
             "CUDA out of memory. Tried to allocate %.20s. GPU %d has a total capacity of %.20s of "
             "which %.20s is free. %.32sOf the allocated memory %.20s is allocated by PyTorch, and "
             "%.20s is reserved by PyTorch but unallocated. If reserved but unallocated memory is "
             "large try setting PYTORCH_ALLOC_CONF=expandable_segments:True to avoid "
             "fragmentation.  See documentation for Memory Management  "
             "(https://pytorch.org/docs/stable/notes/cuda.html#environment-variables)",
             tried.text, device, capacity.text, spare.text, allowed.text, allocated.text,
             figure(stats->reserved - stats->allocated, "").text);
  else
    snprintf(message, OOM_MESSAGE_SIZE,
             "CUDA out of memory. Tried to allocate %s (GPU %d; %s total capacity; %s already "
             "allocated; %s free; %s%s reserved in total by PyTorch)%s",
             tried.text, device, capacity.text, allocated.text, spare.text, allowed.text,
             figure(stats->reserved, "").text,
             wording == WORDING_BRACKETS
                 ? ""
                 : " If reserved memory is >> allocated memory try setting max_split_size_mb to "
                   "avoid fragmentation.  See documentation for Memory Management and "
                   "PYTORCH_CUDA_ALLOC_CONF");
}
