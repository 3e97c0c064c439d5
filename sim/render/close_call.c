#include "render/close_call.h"

#include "base/size.h"
#include "render/headroom.h"

static int64_t usable_with(const Result *result, int64_t outside) {
  AllocatorConfig config = result->config;
  config.outside = outside;
  return config_usable(&config);
}

static int64_t needed_by_fit(const Result *result) {
  return config_usable(&result->config) - headroom_of(result);
}

/* Both the failed request and the rest of its step have to fit, on every rank that failed. */
static int64_t needed_by_failure(const Result *result) {
  int64_t needed = 0;
  for (size_t i = 0; i < result->distinct.count; i++) {
    const Failure *failure = result->distinct.items[i].failure;
    if (!failure) continue;
    int64_t by_request = failure->reserved + failure->tried;
    needed = GREATER(needed, GREATER(by_request, failure->demand));
  }
  return needed;
}

bool is_too_close_to_call(const Result *result) {
  const About *about = &result->about;
  if (!about->most_outside) return false;
  if (!result->oom) return needed_by_fit(result) > usable_with(result, about->most_outside);
  /* More room only delays a leak. */
  return result->oom->cause != CAUSE_GROWTH &&
         needed_by_failure(result) <= usable_with(result, about->least_outside);
}

void close_call_add_reason(Text *text, const Result *result) {
  int64_t usable = config_usable(&result->config), outside = result->config.outside;
  if (result->oom)
    text_printf(text,
                "The step is only %s short, and the CUDA context and other memory outside "
                "PyTorch's allocator may take %s less",
                size_text(needed_by_failure(result) - usable).text,
                size_text(outside - result->about.least_outside).text);
  else
    text_printf(text,
                "The CUDA context and other memory outside PyTorch's allocator may take %s more",
                size_text(result->about.most_outside - outside).text);
  text_add(text, " than oomsim assumes. Give your own figure with --outside, or an OOM message "
                 "from that machine with --like.");
}
