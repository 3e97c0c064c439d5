#include "render/headroom.h"

/* Less than one part in so many of the usable memory goes unnoticed. */
enum { NOTICED_SHARE = 20 };

bool has_headroom(const Result *result) {
  return !result->oom && !result->caught && !result->about.capacity_is_assumed;
}

int64_t headroom_of(const Result *result) {
  int64_t in_use = 0;
  for (size_t i = 0; i < result->distinct.count; i++)
    in_use = GREATER(in_use, result->distinct.items[i].stats.peak_in_use);
  return config_usable(&result->config) - in_use;
}

const char *headroom_remark(int64_t headroom, int64_t peak_reserved, int64_t usable) {
  int64_t never_reserved = usable - peak_reserved, noticed = usable / NOTICED_SHARE;
  if (headroom - never_reserved <= noticed) return NULL;
  return never_reserved < noticed
             ? "(nvidia-smi will look full, because PyTorch keeps freed memory.)"
             : "(nvidia-smi will show less free, because PyTorch keeps freed memory.)";
}
