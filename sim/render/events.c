#include "render/events.h"

#include <inttypes.h>
#include <string.h>

#include "render/label.h"

enum { NAME_COLUMNS = 80 };

static const char *const ACTION_SENTENCES[ACTION_COUNT] = {
    [ACTION_ALLOCATE] = "Allocate {size}: {name}",
    [ACTION_FAIL] = "Try to allocate {size}: {name}",
    [ACTION_FREE] = "Free {size}: {name}",
    [ACTION_RECORD_STREAM] = "Another stream uses {name}",
    [ACTION_SYNC] = "Stream {stream} finishes its work",
    [ACTION_EMPTY_CACHE] = "empty_cache()",
    [ACTION_END_PHASE] = "End of {phase}",
    [ACTION_DRIVER] = "The driver acts as the snapshot recorded",
    [ACTION_NOTHING] = "Nothing happens: the event's tensor isn't allocated",
};

const char *action_sentence(Action action) { return ACTION_SENTENCES[action]; }

void event_record_add_title(Text *text, const EventRecord *record, const Sites *sites) {
  const Event *subject = &record->subject;
  Site site = sites_get(sites, subject->site);
  for (const char *rest = ACTION_SENTENCES[record->action]; *rest;) {
    size_t length = *rest == '{' ? strcspn(rest, "}") + 1 : strcspn(rest, "{");
    if (starts_with(rest, "{size}"))
      text_add(text, label_size(subject->size).text);
    else if (starts_with(rest, "{name}"))
      label_add_site(text, site, NAME_COLUMNS);
    else if (starts_with(rest, "{phase}"))
      label_add(text, site.op, NAME_COLUMNS);
    else if (starts_with(rest, "{stream}"))
      text_printf(text, "%d", subject->stream);
    else
      text_append(text, rest, length);
    rest += length;
  }
  if (record->action <= ACTION_FAIL && subject->stream)
    text_printf(text, ", on stream %d", subject->stream);
}

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): long sentences go on in the next line */
static const char *const REASON_SENTENCES[REASON_COUNT] = {
    [REASON_ROUNDED] = "Rounded from {#1} to {#2} bytes, a multiple of 512.",
    [REASON_ROUNDED_TO_DIVISION] = "Rounded from {1} to {2} by roundup_power2_divisions.",
    [REASON_SMALL_POOL] = "It goes to the small pool, as it is at most 1 MiB.",
    [REASON_LARGE_POOL] = "It goes to the large pool, as it is over 1 MiB.",
    [REASON_BEST_FIT] = "Best fit: the smallest free block that holds it has {1}.",
    [REASON_BEST_FIT_EXPANDABLE] =
        "Best fit: a free block of {1}. Blocks that could still grow are tried last.",
    [REASON_NO_FIT] = "No free block in this stream's pool holds it.",
    [REASON_OVERSIZE] = "The best fit has {1}, but max_split_size_mb keeps so large a block for "
                        "requests that nearly fill it.",
    [REASON_SMALL_SEGMENT] = "New segment of {1}, as for all small requests.",
    [REASON_SHARED_SEGMENT] = "New segment of {1}, as for all requests under 10 MiB.",
    [REASON_OWN_SEGMENT] = "New segment of {1}: its own size, in whole pages of 2 MiB.",
    [REASON_MAP] = "The expandable segment grows by {1} of pages.",
    [REASON_SPLIT] = "Split: {1} is handed out, {2} stays free.",
    [REASON_SLIVER_KEPT] = "Not split: the other {1} is too small for this pool, so it counts "
                           "as allocated.",
    [REASON_OVERSIZE_KEPT] =
        "Not split, because of max_split_size_mb: the other {1} counts as allocated.",
    [REASON_DEVICE_FULL] = "A new segment of {1} is refused: the GPU has {2} free.",
    [REASON_NO_PAGES] = "More pages are refused: the GPU has {2} free.",
    [REASON_RECORDED_REFUSAL] = "The driver refuses more memory, as it did in the snapshot.",
    [REASON_RETRY] = "The allocator empties its cache and tries again.",
    [REASON_NOTHING_TO_RELEASE] = "Nothing can be released, as no segment or page is wholly free.",
    [REASON_RELEASE] = "Wholly free segments go back to the driver: {1} in all.",
    [REASON_RELEASE_OVERSIZE] =
        "Free segments over max_split_size_mb go back to the driver first: {1} in all.",
    [REASON_RELEASE_GARBAGE] = "Over garbage_collection_threshold, the segments that were unused "
                               "longest go back to the driver: {1} in all.",
    [REASON_UNMAP] = "Wholly free pages go back to the driver: {1}.",
    [REASON_FAILED] = "Out of memory, with {1} reserved but unallocated.",
    [REASON_BACK_IN_POOL] = "It stays cached in its pool, and is still reserved.",
    [REASON_MERGE] = "Merged with the free space beside it into {1}.",
    [REASON_DEFER] = "Not reusable yet: another stream may still be using it.",
    [REASON_WAIT_OVER] = "{1} that waited for another stream is back in its pool.",
    [REASON_RECORD_STREAM] = "Once freed, it will wait for stream {#1}.",
    [REASON_SYNC] = "The next request will collect the blocks that waited for stream {#1}.",
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

const char *reason_sentence(ReasonKind kind) { return REASON_SENTENCES[kind]; }

void reason_add(Text *text, const Reason *reason) {
  for (const char *rest = REASON_SENTENCES[reason->kind]; *rest;) {
    size_t plain = strcspn(rest, "{");
    text_append(text, rest, plain);
    rest += plain;
    if (!*rest) break;
    bool is_number = rest[1] == '#';
    int64_t figure = reason->figures[rest[1 + is_number] - '1'];
    if (is_number)
      text_printf(text, "%" PRId64, figure);
    else
      text_add(text, label_size(figure).text);
    rest += 3 + is_number;
  }
}
