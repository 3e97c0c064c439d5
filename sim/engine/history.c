#include "engine/history.h"

/* The span that the next step falls in. */
static Peaks *next_span(History *history) {
  Peaks *spans = history->spans.items;
  if (history->steps >> history->doublings == HISTORY_LENGTH) {
    for (size_t i = 0; i < HISTORY_LENGTH / 2; i++)
      spans[i] = peaks_join(spans[2 * i], spans[2 * i + 1]);
    history->spans.count = HISTORY_LENGTH / 2;
    history->doublings++;
  }
  size_t index = (size_t)(history->steps >> history->doublings);
  if (index == history->spans.count) ARRAY_PUSH(history->spans, (Peaks){0, 0});
  return &history->spans.items[index];
}

void history_add(History *history, Peaks step) {
  Peaks *span = next_span(history);
  *span = peaks_join(*span, step);
  history->steps++;
}

void history_add_cycles(History *history, const PeaksList *cycle, int64_t times) {
  int64_t period = (int64_t)cycle->count, total = period * times;
  if (!period) return;
  for (int64_t done = 0; done < total;) {
    Peaks *span = next_span(history);
    int64_t width = (int64_t)1 << history->doublings;
    int64_t count = LESSER(width - history->steps % width, total - done);
    for (int64_t i = 0; i < LESSER(count, period); i++)
      *span = peaks_join(*span, cycle->items[(done + i) % period]);
    history->steps += count;
    done += count;
  }
}
