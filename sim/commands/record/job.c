#include "commands/record/job.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/output.h"
#include "base/progress.h"
#include "commands/record/live.h"
#include "commands/record/notes.h"
#include "commands/record/workspaces.h"
#include "record/process.h"

enum { DEFAULT_STEPS = 3 };

const Flag RECORD_FLAGS[] = {
    {"steps", "N|all", "record this many optimizer steps, or all up to an OOM (default: 3)"},
    {"world", "N", "the number of GPUs, if the command's launcher doesn't give it"},
    {"rank", "N", "the rank to record; the others are assumed to do the same (default: 0)"},
    {"workspace", "NAME=SIZE,...",
     "set the size of a workspace that cuDNN or another library would choose on a real GPU"},
    {"no-weights", NULL,
     "load Hugging Face models from their config.json alone, without the weights"},
    {"no-values", NULL, "don't compute token ids and masks; every GPU tensor then reads as zeros"},
    {0},
};

static bool read_steps(const Arguments *arguments, int64_t *steps, Error *error) {
  const char *text = arguments_value(arguments, "steps");
  *steps = text ? 0 : DEFAULT_STEPS;
  return !text || strcmp(text, "all") == 0 || (parse_integer(text, steps) && *steps > 0) ||
         FAIL(error, "--steps takes a whole number from 1 on, or 'all', not '%s'", text);
}

bool record_job_read_flags(RecordJob *job, const Arguments *arguments, const RunSettings *run,
                           Error *error) {
  *job = (RecordJob){.options = arguments->rest, .run = run};
  RecordSettings *settings = &job->settings;
  settings->command = arguments->command.items;
  settings->output = arguments_has(arguments, "json") ? STDERR_FILENO : STDOUT_FILENO;
  settings->errors = STDERR_FILENO;
  settings->no_weights = arguments_has(arguments, "no-weights");
  settings->no_values = arguments_has(arguments, "no-values");
  return read_steps(arguments, &settings->steps, error) &&
         record_read_workspaces(settings, arguments_value(arguments, "workspace"), error) &&
         arguments_integer(arguments, "world", 1, MOST_RANKS, &settings->world, error) &&
         arguments_integer(arguments, "rank", 0,
                           (settings->world ? settings->world : MOST_RANKS) - 1, &settings->rank,
                           error);
}

bool record_job_read(RecordJob *job, const Arguments *arguments, const RunSettings *run,
                     Error *error) {
  if (arguments->command.count >= 2) return record_job_read_flags(job, arguments, run, error);
  return FAIL(error, "the command to record comes after '--', as in: oomsim %s -- python train.py",
              arguments->all.items[0]);
}

typedef struct {
  const RecordJob *job;
  cJSON *device; /* from recording.device in Lua */
  Strings notes;
  Output trace;
  LiveTrace live;
  int64_t planned_steps; /* by the script, or 0 */
  bool expects_header;
} Receiver;

static bool is_chosen(const Receiver *receiver, const char *option) {
  return json_member(json_member(receiver->device, "chosen"), option) != NULL;
}

static int64_t figure(const cJSON *object, const char *key) {
  int64_t value = 0;
  json_integer(json_member(object, key), &value);
  return value;
}

static RecordSettings settings_with_device(const Receiver *receiver) {
  const cJSON *device = receiver->device;
  RecordSettings settings = receiver->job->settings;
  settings.device = (RecordDevice){.name = json_string(device, "gpu"),
                                   .capacity = figure(device, "capacity"),
                                   .outside = figure(device, "outside"),
                                   .capability = figure(device, "capability"),
                                   .processors = figure(device, "processors"),
                                   .addresses = json_string(device, "addresses")};
  settings.seed = figure(json_member(device, "options"), "seed");
  if (is_chosen(receiver, "alloc-conf")) settings.alloc_conf = json_string(device, "alloc_conf");
  return settings;
}

/* Python's header has what the script chose, which counts for more than an option. */
static void add_device(cJSON *header, const Receiver *receiver) {
  static const char *const KEYS[] = {"gpu", "capacity", "outside", "addresses", "memory_fraction"};
  static const char *const ASSUMED[] = {"gpu", "capacity", "outside"};
  for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
    const cJSON *value = json_member(receiver->device, KEYS[i]);
    if (value && !json_member(header, KEYS[i]))
      cJSON_AddItemToObject(header, KEYS[i], cJSON_Duplicate(value, true));
  }
  cJSON *defaults = cJSON_AddArrayToObject(header, "defaults");
  for (size_t i = 0; i < COUNT_OF(ASSUMED); i++)
    if (!is_chosen(receiver, ASSUMED[i]))
      cJSON_AddItemToArray(defaults, cJSON_CreateString(ASSUMED[i]));
  cJSON_AddTrueToObject(header, "unlimited");
  cJSON_AddStringToObject(header, "writer", "oomsim");
}

static bool open_trace(Receiver *receiver, Error *error) {
  output_discard(&receiver->trace);
  return !receiver->job->trace || output_open(&receiver->trace, receiver->job->trace, error);
}

static bool read_header(Receiver *receiver, const char *start, size_t size, Error *error) {
  if (receiver->live.reader && !open_trace(receiver, error)) return false;
  live_free(&receiver->live);
  receiver->expects_header = false;
  cJSON *header = json_parse(start, size, 1, error);
  if (!header) return false;
  add_device(header, receiver);
  bool begun = live_begin(&receiver->live, header, receiver->trace.stream, error) ||
               FAIL_WITHIN(error, "the command's allocator: ");
  cJSON_Delete(header);
  return begun;
}

/* A sentence that ends in a list is sent again as the list grows, and replaces the shorter one. */
static void on_note(void *context, const char *sentence) {
  Receiver *receiver = context;
  for (size_t i = 0; i < receiver->notes.count; i++) {
    char **note = &receiver->notes.items[i];
    size_t length = strlen(*note);
    if (!length || strncmp(*note, sentence, length - 1) != 0 || sentence[length - 1] != ',')
      continue;
    free(*note);
    *note = memory_copy_string(sentence);
  }
  strings_add_once(&receiver->notes, sentence);
}

static void on_plan(void *context, int64_t steps) { ((Receiver *)context)->planned_steps = steps; }

/* A process that has taken no step gives way, since a launcher may try the GPU before training. */
static bool on_begin(void *context) {
  Receiver *receiver = context;
  if (receiver->live.reader)
    on_note(receiver, "Several processes used the GPU. Only the first that took an optimizer step "
                      "is counted, or else the last.");
  if (receiver->live.steps) return false;
  return receiver->expects_header = true;
}

static RecordReply on_line(void *context, const char *start, size_t size, Error *error) {
  Receiver *receiver = context;
  LiveTrace *live = &receiver->live;
  int64_t wanted = receiver->job->settings.steps, before = live->steps;
  if (receiver->expects_header ? !read_header(receiver, start, size, error)
                               : !live_add_line(live, start, size, error))
    return RECORD_FAULT;
  if (live->steps == before) return RECORD_GO_ON;
  progress_show("step", live->steps, wanted ? wanted : receiver->planned_steps);
  /* The first steps differ from each other, so an early OOM doesn't yet say how much is missing. */
  bool has_enough =
      wanted ? live->steps >= wanted : live->steps >= DEFAULT_STEPS && live_has_run_out(live);
  return has_enough ? RECORD_ENOUGH : RECORD_GO_ON;
}

/* A script that works on a GPU may fail here because of what was assumed. */
static void add_what_was_assumed(const Receiver *receiver, Error *error) {
  Text text = {0};
  text_add(&text, error->message);
  if (receiver->live.steps) text_printf(&text, ", after step %" PRId64, receiver->live.steps);
  if (receiver->notes.count)
    text_add(&text, ". If it works on a real GPU, one of these may be the reason:");
  for (size_t i = 0; i < receiver->notes.count; i++)
    text_printf(&text, "\n  %s", receiver->notes.items[i]);
  error_format(error, "%s", text.data);
  text_free(&text);
}

static bool check_end(const Receiver *receiver, RecordEnd end, Error *error) {
  if (end == RECORD_CRASHED) add_what_was_assumed(receiver, error);
  if (end == RECORD_CRASHED || end == RECORD_FAILED) return false;
  if (receiver->live.reader) return true;
  if (end == RECORD_INTERRUPTED) return FAIL(error, "interrupted before the command used the GPU");
  return FAIL(error, "the command ended without putting a tensor on the GPU through PyTorch. Does "
                     "it need an option such as --device cuda? Python must run without -I, -E and "
                     "-S, and on this machine, not in a container that the command starts");
}

static Recording *receive(Receiver *receiver, Error *error) {
  RecordSettings settings = settings_with_device(receiver);
  RecordListener listener = {receiver, on_begin, on_line, on_note, on_plan};
  RecordEnd end = record_run(&settings, &listener, error);
  progress_clear();
  if (!check_end(receiver, end, error) || !live_catch_up(&receiver->live, error)) return NULL;
  record_add_notes(&receiver->notes, &receiver->live, &settings, end);
  Recording *recording = live_finish(&receiver->live, &receiver->notes, error);
  if (!recording || !receiver->trace.stream || output_commit(&receiver->trace, error))
    return recording;
  recording_delete(recording);
  return NULL;
}

static cJSON *choose_device(const RecordJob *job, Error *error) {
  cJSON *request = cJSON_CreateObject();
  cJSON_AddItemToObject(request, "words",
                        json_array_of_strings(job->options.items, job->options.count));
  json_add_integer(request, "ranks", GREATER(job->settings.world, 1));
  cJSON *device = script_call("recording", "device", NULL, request, job->run, error);
  cJSON_Delete(request);
  return device;
}

Recording *record_job_run(const RecordJob *job, Error *error) {
  Receiver receiver = {job, .device = choose_device(job, error)};
  Recording *recording =
      receiver.device && open_trace(&receiver, error) ? receive(&receiver, error) : NULL;
  live_free(&receiver.live);
  output_discard(&receiver.trace);
  cJSON_Delete(receiver.device);
  strings_free(&receiver.notes);
  return recording;
}

Recording *record_job_run_into(RecordJob job, FILE *output, Error *error) {
  job.settings.output = job.settings.errors = fileno(output);
  return record_job_run(&job, error);
}

void record_job_show_output(FILE *output) {
  char bytes[4096];
  rewind(output);
  for (size_t size; (size = fread(bytes, 1, sizeof bytes, output));) fwrite(bytes, 1, size, stderr);
}

void record_job_pass_on_signal(void) {
  if (!process_interruption()) return;
  fflush(NULL);
  raise(process_interruption());
}
