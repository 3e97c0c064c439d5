/* The map of segments and blocks, and above it the failed request beside the largest holes. */
#include <inttypes.h>

#include "allocator/sizes.h"
#include "render/captions.h"
#include "render/gnuplot/canvas.h"
#include "render/gnuplot/plots.h"
#include "render/gnuplot/row_packer.h"
#include "render/label.h"
#include "render/palette.h"

enum {
  MAP_WIDTH = CANVAS_RIGHT - FIGURE_MARGIN,
  ROW_HEIGHT = 18,
  ROW_PITCH = 23,
  LARGE_ROWS = 16,
  SMALL_ROWS = 3,
  MANY_USED_BLOCKS = 64,
  MOST_SEGMENTS_IN_A_ROW = 90,
  HOLES_SHOWN = 4,
  BAR_LEFT = 96,
  BAR_WIDTH = 100,
  COMMENT_COLUMNS = 92,
};

typedef struct {
  Canvas canvas;
  const Capture *capture;
  const BlockLayout *layout;
  const Sites *sites;
  double top; /* of what comes next */
  int64_t row_bytes;
} Painter;

/* Also releases the text. */
static void add_heading(Painter *painter, Text *text) {
  canvas_label(&painter->canvas, FIGURE_MARGIN, painter->top + 10, STYLE_HEADING, text->data);
  painter->top += 26;
  text_free(text);
}

/* Also releases the comment. */
static void add_bar(Painter *painter, int64_t size, int64_t longest, int colour, Text *comment) {
  double middle = painter->top + 7, width = BAR_WIDTH * (double)size / (double)longest;
  Box bar = {BAR_LEFT, painter->top, GREATER(width, 1), 14};
  Text clipped = {0};
  label_add(&clipped, comment->data, COMMENT_COLUMNS);
  canvas_fill(&painter->canvas, bar, colour);
  canvas_outline(&painter->canvas, bar, colour == COLOUR_CACHED ? COLOUR_EDGE : COLOUR_OOM);
  canvas_label(&painter->canvas, BAR_LEFT - 8, middle, STYLE_RIGHT, label_size(size).text);
  canvas_label(&painter->canvas, BAR_LEFT + BAR_WIDTH + 10, middle, STYLE_PLAIN, clipped.data);
  painter->top += 20;
  text_free(&clipped);
  text_free(comment);
}

static void add_request(Painter *painter, const Failure *failure) {
  const PinnedHoles *holes = &painter->capture->holes;
  int64_t left = config_usable(&painter->capture->focus.result->config) - failure->reserved;
  int64_t longest = GREATER(GREATER(failure->request.size, left), holes->items[0].size);
  Text text = {0};
  text_add(&text, "The failed allocation, and what was free");
  add_heading(painter, &text);
  text_add(&text, "needed by ");
  label_add_site(&text, sites_get(painter->sites, failure->request.site), COMMENT_COLUMNS / 2);
  add_bar(painter, failure->request.size, longest, COLOUR_OOM, &text);
  text_add(&text, "free on the GPU");
  add_bar(painter, GREATER(left, 0), longest, COLOUR_CACHED, &text);
  for (size_t i = 0; i < LESSER(holes->count, HOLES_SHOWN); i++) {
    text_printf(&text, "%zu: %s; ", i + 1, hole_fault_text(holes->items[i].fault));
    holes_add_pin(&text, &holes->items[i], painter->sites, COMMENT_COLUMNS - text.size);
    add_bar(painter, holes->items[i].size, longest, COLOUR_OUTSIDE, &text);
  }
  painter->top += 10;
}

/* The part of a stretch that lies in its first row. */
static Box box_at(const Painter *painter, int64_t start, int64_t size) {
  int64_t row = start / painter->row_bytes, offset = start % painter->row_bytes;
  double scale = MAP_WIDTH / (double)painter->row_bytes;
  return (Box){FIGURE_MARGIN + (double)offset * scale, painter->top + (double)row * ROW_PITCH,
               (double)LESSER(size, painter->row_bytes - offset) * scale, ROW_HEIGHT};
}

typedef void Brush(Canvas *canvas, Box box, int colour);

static void paint(Painter *painter, Brush *brush, int64_t start, int64_t size, int colour) {
  for (int64_t end = start + size; start < end;
       start += painter->row_bytes - start % painter->row_bytes)
    brush(&painter->canvas, box_at(painter, start, end - start), colour);
}

/* A white line separates blocks that are wide enough to have room for it. */
static void fill_block(Canvas *canvas, Box box, int colour) {
  if (box.width > 4) box.width -= 0.7;
  canvas_fill(canvas, box, colour);
}

/* From 1, or 0 when it isn't among those shown beside the request. */
static size_t number_of_hole(const Painter *painter, int64_t address) {
  const PinnedHoles *holes = &painter->capture->holes;
  for (size_t i = 0; i < LESSER(holes->count, HOLES_SHOWN); i++)
    if (holes->items[i].address == address) return i + 1;
  return 0;
}

static void paint_hole(Painter *painter, int64_t start, const Stretch *hole) {
  size_t number = number_of_hole(painter, hole->address);
  Box box = box_at(painter, start, hole->size);
  Text label = {0};
  if (number) {
    paint(painter, canvas_fill, start, hole->size, COLOUR_OUTSIDE);
    paint(painter, canvas_outline, start, hole->size, COLOUR_OOM);
    text_printf(&label, "%zu%s", number, box.width > 84 ? ": " : "");
  }
  if (box.width > (number ? 84 : 66)) text_add(&label, label_size(hole->size).text);
  if (label.size && box.width > 9)
    canvas_label(&painter->canvas, box.left + box.width / 2, box.top + box.height / 2, STYLE_SMALL,
                 label.data);
  text_free(&label);
}

static bool is_pin(const Painter *painter, const UsedBlock *used_block) {
  const PinnedHoles *holes = &painter->capture->holes;
  for (size_t i = 0; i < LESSER(holes->count, HOLES_SHOWN); i++)
    if (holes->items[i].pin.address == used_block->address) return true;
  return false;
}

static void paint_used_block(Painter *painter, int64_t start, const UsedBlock *used_block) {
  paint(painter, fill_block, start, used_block->size,
        used_block->freed == NEVER ? palette_paint(used_block->category).rgb : COLOUR_PENDING);
  if (!is_pin(painter, used_block)) return;
  Box box = box_at(painter, start, used_block->size);
  canvas_label(&painter->canvas, box.left + box.width / 2, box.top, STYLE_PIN, "");
}

static void paint_segment(Painter *painter, const Segment *segment, int64_t start) {
  paint(painter, canvas_outline, start, segment->size, COLOUR_EDGE);
  for (Stretch stretch = {0}; layout_next_stretch(painter->layout, segment, &stretch);) {
    int64_t at = start + stretch.address - segment->address;
    if (stretch.used_block)
      paint_used_block(painter, at, stretch.used_block);
    else
      paint_hole(painter, at, &stretch);
  }
}

typedef struct {
  int64_t count, bytes, free, largest;
  bool several_streams;
} PoolTotals;

static PoolTotals sum_pool(const BlockLayout *layout, bool small) {
  PoolTotals totals = {0};
  for (size_t i = 0; i < layout->segments.count; i++) {
    const Segment *segment = &layout->segments.items[i];
    if (segment->small != small) continue;
    totals.count++;
    totals.bytes += segment->size;
    totals.free += segment->free;
    totals.largest = GREATER(totals.largest, segment->size);
    totals.several_streams |= segment->stream != layout->segments.items[0].stream;
  }
  return totals;
}

/* A row holds the largest segment, unless that would leave many blocks too thin to see. */
static int64_t choose_row_bytes(const BlockLayout *layout, const PoolTotals *totals, bool small) {
  int64_t with_gaps = totals->bytes + totals->bytes / 8;
  int64_t rows = GREATER(small ? SMALL_ROWS : LARGE_ROWS, totals->count / MOST_SEGMENTS_IN_A_ROW);
  int64_t even = round_up(with_gaps / rows, MIB);
  int64_t bytes = GREATER(even, totals->largest);
  bool crowded = layout->used_blocks.count > MANY_USED_BLOCKS && bytes > 6 * even;
  return crowded && totals->largest > 20 * MIB ? 2 * even : bytes;
}

static void add_pool(Painter *painter, bool small) {
  const BlockLayout *layout = painter->layout;
  PoolTotals totals = sum_pool(layout, small);
  if (!totals.count) return;
  painter->row_bytes = choose_row_bytes(layout, &totals, small);
  Text heading = {0};
  text_printf(&heading, "%s pool%s: %s in %" PRId64 " segment%s%s, %s free. Each row spans %s.",
              small ? "Small" : "Large", totals.several_streams ? "s of all streams" : "",
              label_size(totals.bytes).text, totals.count, totals.count == 1 ? "" : "s",
              layout->segments_left_out ? " shown" : "", label_size(totals.free).text,
              label_size(painter->row_bytes).text);
  add_heading(painter, &heading);
  RowPacker packer = {painter->row_bytes, painter->row_bytes * 3 / MAP_WIDTH, {0}};
  for (size_t i = 0; i < layout->segments.count; i++) {
    const Segment *segment = layout_segment(layout, i);
    if (segment->small == small)
      paint_segment(painter, segment, row_packer_place(&packer, segment->size));
  }
  painter->top += (double)packer.used.count * ROW_PITCH + 10;
  free(packer.used.items);
}

static void add_key(PlotFigure *figure, const Capture *capture) {
  const Sample *sample = &capture->peak_sample;
  figure_key(figure, SIGN_HEADING, 0, "Reserved", sample->reserved);
  figure_key(figure, SIGN_BOX, COLOUR_FREE, "free",
             sample->reserved - sample->allocated - capture->peak_layout.pending);
  if (capture->peak_layout.pending)
    figure_key(figure, SIGN_BOX, COLOUR_PENDING, "awaits a stream", capture->peak_layout.pending);
  if (capture->holes.count) {
    figure_key(figure, SIGN_BOX, COLOUR_OUTSIDE, "a large free block", -1);
    figure_key(figure, SIGN_PEAK, COLOUR_OOM, "oldest tensor in its segment", -1);
  }
  figure_key(figure, SIGN_HEADING, 0, "Allocated", sample->allocated);
  for (Category category = CATEGORY_COUNT; category-- > 0;)
    if (sample->by_category[category])
      figure_key(figure, SIGN_BOX, palette_paint(category).rgb, category_label(category),
                 sample->by_category[category]);
}

PlotFigure plot_map(const Capture *capture, const char *name) {
  const Result *result = capture->focus.result;
  PlotFigure figure = plot_begin("plots/canvas.gp", result, name, capture->focus.rank);
  text_add(&figure.caption, ". Segments ");
  capture_add_moment(&figure.caption, capture);
  text_add(&figure.caption, ".");
  layout_add_thinning(&figure.footnote, &capture->peak_layout);
  Painter painter = {.capture = capture, &capture->peak_layout, result->sites, FIGURE_HEADER};
  if (capture->focus.failure) add_request(&painter, capture->focus.failure);
  add_pool(&painter, false);
  add_pool(&painter, true);
  if (!capture->peak_layout.segments.count)
    canvas_label(&painter.canvas, FIGURE_MARGIN, painter.top + 10, STYLE_PLAIN, "No segments.");
  add_key(&figure, capture);
  canvas_finish(&painter.canvas, &figure, painter.top);
  return figure;
}
