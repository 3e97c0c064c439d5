/* Reads a trace into tapes, one for each step and each batch of evaluation. */
#include <inttypes.h>
#include <string.h>

#include "base/size.h"
#include "formats/trace.h"
#include "formats/trace/fields.h"
#include "formats/trace/phases.h"
#include "formats/trace/stacks.h"

/* Larger stream numbers, such as CUDA's handles, are numbered on from here. */
enum { PLAIN_STREAMS = 256, LONGEST_LINE = 16 << 20 };

static const char DIGITS[] = "0123456789";

typedef struct TraceReader {
  Recording *recording;
  cJSON *header;
  uint32_t line;
  Tape *tape;
  Map slot_of_id, streams, stacks;
  ARRAY(uint32_t) spare_slots;
  ARRAY(const Tape *) tape_of_slot; /* with index_of_slot, the request of a live storage */
  ARRAY(size_t) index_of_slot;
  size_t phase_start;
  const char *last_phase;
  int64_t batches; /* finished in this step */
  bool has_categories, guessed, has_seen, has_end, failed_in_round;
} Reader;

static void push(Reader *reader, Event event) {
  event.rank = EVERY_RANK;
  ARRAY_PUSH(reader->tape->events, event);
  reader->has_end = false;
}

static bool read_stream(Reader *reader, const cJSON *line, Stream *stream, Error *error) {
  int64_t number = 0;
  if (!field_integer(line, "stream", 0, EXACT_LIMIT, &number, error)) return false;
  uint32_t index = (uint32_t)number;
  if (number >= PLAIN_STREAMS && !map_get(&reader->streams, (uint64_t)number, &index)) {
    index = PLAIN_STREAMS + (uint32_t)reader->streams.count;
    if (index >= MOST_STREAMS)
      return FAIL(error, "it has over %d streams", MOST_STREAMS - PLAIN_STREAMS);
    map_put(&reader->streams, (uint64_t)number, index);
  }
  *stream = (Stream)index;
  return true;
}

static bool read_id(const cJSON *line, int64_t *id, Error *error) {
  return field_require(line, "id", error) &&
         field_integer(line, "id", -EXACT_LIMIT, EXACT_LIMIT, id, error);
}

static uint32_t take_slot(Reader *reader) {
  if (!reader->spare_slots.count) {
    ARRAY_PUSH(reader->spare_slots, (uint32_t)reader->tape_of_slot.count);
    ARRAY_PUSH(reader->tape_of_slot, NULL);
    ARRAY_PUSH(reader->index_of_slot, 0);
  }
  uint32_t slot = reader->spare_slots.items[--reader->spare_slots.count];
  reader->tape_of_slot.items[slot] = reader->tape;
  reader->index_of_slot.items[slot] = reader->tape->events.count;
  return slot;
}

static void release_slot(Reader *reader, uint32_t slot) {
  reader->tape_of_slot.items[slot] = NULL;
  ARRAY_PUSH(reader->spare_slots, slot);
}

static bool read_origin(Reader *reader, const cJSON *line, Event *event, Error *error) {
  const char *label = "", *module = "", *source = "", *tensor = "", *key = NULL;
  Sites *sites = &reader->recording->sites;
  uint32_t stack;
  Category category = CATEGORY_UNKNOWN;
  if (!field_string(line, "label", &label, error) ||
      !field_string(line, "tensor_name", &tensor, error) ||
      !trace_stack_read(line, &reader->stacks, &sites->calls, &stack, error) ||
      !field_string(line, "source", &source, error) ||
      !field_string(line, "module", &module, error) || !field_string(line, "category", &key, error))
    return false;
  if (key && !category_find(key, &category)) category = CATEGORY_UNKNOWN;
  reader->has_categories |= key != NULL;
  event->category = (uint8_t)category;
  event->site =
      sites_refine(sites, sites_intern_with_source(sites, module, label, source), stack, tensor);
  return true;
}

static bool read_request(Reader *reader, const cJSON *line, Error *error) {
  Event event = {0};
  SeenRequest seen;
  int64_t id;
  if (!read_id(line, &id, error) || !field_require(line, "size", error) ||
      !field_integer(line, "size", 0, LARGEST_SIZE, &event.size, error) ||
      !read_stream(reader, line, &event.stream, error) ||
      !read_origin(reader, line, &event, error) ||
      !fields_seen_at_request(line, reader->recording, &seen, error))
    return false;
  if (map_get(&reader->slot_of_id, (uint64_t)id, &event.slot))
    return FAIL(error, "id %" PRId64 " is allocated already", id);
  /* An empty tensor never reaches the allocator. Slot 0 is always empty. */
  event.slot = event.size ? take_slot(reader) : 0;
  if (!seen.oom) map_put(&reader->slot_of_id, (uint64_t)id, event.slot);
  if (!event.size) return true;
  if (seen.oom) release_slot(reader, event.slot);
  event.kind = seen.oom ? EVENT_ATTEMPT : EVENT_ALLOC;
  seen.place = reader->line;
  reader->has_seen |= seen.address != NOT_SEEN;
  reader->failed_in_round |= seen.oom != 0;
  ARRAY_PUSH(reader->recording->seen_requests, seen);
  push(reader, event);
  return true;
}

static bool read_use(Reader *reader, const cJSON *line, EventKind kind, Error *error) {
  Event event = {.kind = (uint8_t)kind};
  int64_t id;
  if (!read_id(line, &id, error)) return false;
  if (!map_get(&reader->slot_of_id, (uint64_t)id, &event.slot))
    return FAIL(error, "%s of unknown id %" PRId64 ": it was never allocated, or is freed already",
                json_string(line, "op"), id);
  if (kind == EVENT_FREE) {
    map_remove(&reader->slot_of_id, (uint64_t)id);
    if (event.slot) release_slot(reader, event.slot);
  } else if (!field_require(line, "stream", error) ||
             !read_stream(reader, line, &event.stream, error)) {
    return false;
  }
  push(reader, event);
  return true;
}

static bool is_alive(const Reader *reader, size_t index) {
  uint32_t slot = reader->tape->events.items[index].slot;
  return reader->tape_of_slot.items[slot] == reader->tape &&
         reader->index_of_slot.items[slot] == index;
}

static void guess_categories(Reader *reader, Category survivors) {
  if (reader->has_categories || survivors == CATEGORY_UNKNOWN) return;
  reader->guessed = true;
  for (size_t i = reader->phase_start; i < reader->tape->events.count; i++) {
    Event *event = &reader->tape->events.items[i];
    if (event->kind == EVENT_ALLOC)
      event->category = (uint8_t)(is_alive(reader, i) ? survivors : CATEGORY_TEMPORARIES);
  }
}

/* A storage from a forward pass that outlives the whole step is not an activation after all. */
static void correct_guesses(Reader *reader) {
  for (size_t i = 0; reader->guessed && i < reader->tape->events.count; i++) {
    Event *event = &reader->tape->events.items[i];
    if (event->kind == EVENT_ALLOC && event->category == CATEGORY_ACTIVATIONS &&
        is_alive(reader, i))
      event->category = CATEGORY_UNKNOWN;
  }
}

static void end_round(Reader *reader, bool ends_step) {
  if (reader->recording->had_no_limit && !reader->tape->events.count) return;
  tape_finish(reader->tape);
  ARRAY_PUSH(reader->recording->rounds, (RecordedRound){reader->tape, ends_step});
  reader->tape = memory_zeroed(1, sizeof *reader->tape);
  reader->phase_start = 0;
  reader->batches = 0;
  reader->failed_in_round = false;
}

/* Evaluation belongs to the step before it. */
static void end_evaluation(Reader *reader) {
  Recording *recording = reader->recording;
  bool follows_step =
      recording->rounds.count && recording->rounds.items[recording->rounds.count - 1].ends_step;
  if (follows_step) recording->rounds.items[recording->rounds.count - 1].ends_step = false;
  end_round(reader, follows_step);
}

/* `record` numbers its marks as trace_begin would. With '#' for the number, a long recording needs
 * no site for each step. The site's source is the batch's label, since a tape has only one. */
static uint32_t intern_mark(Recording *recording, const char *name, const char *phase,
                            const char *batch) {
  size_t start = strcspn(name, DIGITS), digits = strspn(name + start, DIGITS);
  if (!recording->had_no_limit || !digits) return sites_intern(&recording->sites, name, phase);
  Text pattern = {0};
  text_printf(&pattern, "%.*s#%s", (int)start, name, name + start + digits);
  uint32_t site = sites_intern_with_source(&recording->sites, pattern.data, phase, batch);
  text_free(&pattern);
  return site;
}

static bool read_mark(Reader *reader, const cJSON *line, Error *error) {
  const char *name = "", *phase = NULL, *batch = NULL;
  SeenMark seen = {.place = reader->line};
  if (!field_string(line, "name", &name, error) || !field_string(line, "phase", &phase, error) ||
      !field_string(line, "batch", &batch, error) || !fields_seen_at_mark(line, &seen, error) ||
      !fields_notes(line, reader->recording, error))
    return false;
  if (batch) snprintf(reader->tape->label, sizeof reader->tape->label, "%s", batch);
  bool is_end = strcmp(name, "end") == 0;
  /* The end of `record` closes no phase, and would seem to begin a further step. */
  if (is_end && reader->recording->had_no_limit && !reader->tape->events.count)
    return reader->has_end = true;
  if (!phase)
    phase = is_end ? phase_after(reader->last_phase, reader->batches, reader->header)
                   : phase_of_mark(name);
  guess_categories(reader, phase_category(phase));
  uint32_t site = intern_mark(reader->recording, name, phase, batch ? batch : "");
  push(reader, (Event){.kind = EVENT_MARK, .site = site});
  ARRAY_PUSH(reader->recording->seen_marks, seen);
  reader->last_phase = sites_get(&reader->recording->sites, site).op;
  reader->batches += strcmp(phase, "backward") == 0;
  reader->phase_start = reader->tape->events.count;
  reader->has_end = is_end;
  if (strcmp(phase, "eval") == 0) end_evaluation(reader);
  if (!starts_with(name, "step ")) return true;
  correct_guesses(reader);
  end_round(reader, true);
  return true;
}

static bool read_event(Reader *reader, const cJSON *line, Error *error) {
  const char *op = "";
  if (!field_require(line, "op", error) || !field_string(line, "op", &op, error)) return false;
  if (strcmp(op, "alloc") == 0) return read_request(reader, line, error);
  if (strcmp(op, "free") == 0) return read_use(reader, line, EVENT_FREE, error);
  if (strcmp(op, "record_stream") == 0) return read_use(reader, line, EVENT_RECORD_STREAM, error);
  if (strcmp(op, "mark") == 0) return read_mark(reader, line, error);
  Event event = {.kind = strcmp(op, "sync") == 0 ? EVENT_SYNC : EVENT_EMPTY_CACHE};
  if (event.kind == EVENT_EMPTY_CACHE && strcmp(op, "empty_cache") != 0)
    return FAIL(
        error,
        "unknown op '%.60s'; the ops are alloc, free, record_stream, sync, empty_cache and mark",
        op);
  if (event.kind == EVENT_SYNC &&
      (!field_require(line, "stream", error) || !read_stream(reader, line, &event.stream, error)))
    return false;
  push(reader, event);
  return true;
}

static bool read_line(Reader *reader, const char *start, size_t size, bool is_last, Error *error) {
  reader->line++;
  if (strspn(start, " \t\r") >= size) return true;
  if (size > LONGEST_LINE)
    return FAIL(error, "line %u: it is longer than %s", reader->line, size_text(LONGEST_LINE).text);
  cJSON *line = json_parse(start, size, reader->line, error);
  if (!line && is_last)
    return FAIL(error, "line %u: the trace is cut short in the middle of this line", reader->line);
  if (!line) return false;
  bool is_header = !reader->header;
  bool read = !cJSON_IsObject(line) ? FAIL(error, "each line must be a JSON object")
              : is_header           ? fields_of_header(line, reader->recording, error)
                                    : read_event(reader, line, error);
  if (is_header)
    reader->header = line;
  else
    cJSON_Delete(line);
  return read || FAIL_WITHIN(error, "line %u: ", reader->line);
}

static bool finish(Reader *reader, Error *error) {
  Recording *recording = reader->recording;
  if (!reader->header) return FAIL(error, "it is empty");
  if (!reader->has_end && json_member(reader->header, "writer"))
    return FAIL(error, "line %u: the trace is cut short: the mark \"end\" is missing",
                reader->line);
  if (!reader->has_end && reader->has_seen)
    recording_note(recording, "The trace has no mark \"end\", so it may have been cut short.");
  if (reader->guessed)
    recording_note(recording, "The trace has no categories, so they are guessed from the phase in "
                              "which each tensor was made.");
  if (reader->failed_in_round && *reader->last_phase)
    recording_note(recording, "The trace ends at its OOM, so the rest of that step may need more.");
  end_round(reader, false);
  return true;
}

TraceReader *trace_reader_new(void) {
  Reader *reader = memory_zeroed(1, sizeof *reader);
  *reader = (Reader){recording_new(), .tape = memory_zeroed(1, sizeof(Tape)), .last_phase = ""};
  take_slot(reader);
  return reader;
}

Recording *trace_reader_recording(const TraceReader *reader) { return reader->recording; }

bool trace_reader_add_line(TraceReader *reader, const char *start, size_t size, Error *error) {
  return read_line(reader, start, size, false, error);
}

void trace_reader_end_round(TraceReader *reader) { end_round(reader, false); }

Recording *trace_reader_finish(TraceReader *reader, Error *error) {
  if (!finish(reader, error)) return NULL;
  Recording *recording = reader->recording;
  reader->recording = NULL;
  return recording;
}

void trace_reader_delete(TraceReader *reader) {
  if (!reader) return;
  recording_delete(reader->recording);
  cJSON_Delete(reader->header);
  tape_delete(reader->tape);
  map_free(&reader->slot_of_id);
  map_free(&reader->streams);
  map_free(&reader->stacks);
  free(reader->spare_slots.items);
  free(reader->tape_of_slot.items);
  free(reader->index_of_slot.items);
  free(reader);
}

static bool read_lines(Reader *reader, const Text *content, Error *error) {
  const char *start = text_string(content), *end = start + content->size;
  while (start < end) {
    const char *newline = memchr(start, '\n', (size_t)(end - start));
    if (!read_line(reader, start, (size_t)((newline ? newline : end) - start), !newline, error))
      return false;
    start = newline ? newline + 1 : end;
  }
  return true;
}

Recording *trace_parse(const Text *content, Error *error) {
  Reader *reader = trace_reader_new();
  Recording *recording =
      read_lines(reader, content, error) ? trace_reader_finish(reader, error) : NULL;
  trace_reader_delete(reader);
  return recording;
}
