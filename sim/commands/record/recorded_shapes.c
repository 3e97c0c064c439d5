#include "commands/record/recorded_shapes.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands/record/trainer.h"
#include "record/process.h"
#include "record/scratch.h"

static Words words_of(const cJSON *list) {
  Words words = {0};
  const cJSON *word;
  cJSON_ArrayForEach(word, list) ARRAY_PUSH(words, word->valuestring);
  return words;
}

/* The job gets a step more than is recorded, so that its end frees nothing in the last one. */
static Recording *record_trainer(const Job *job, RecordJob recorded, Words *words, FILE *output,
                                 Error *error) {
  char steps[32];
  int64_t wanted = recorded.settings.steps;
  snprintf(steps, sizeof steps, "--steps=%" PRId64, wanted + 1);
  ARRAY_PUSH(*words, steps);
  Job shaped = *job;
  shaped.options = *words;
  recorded.settings.steps = 0;
  TrainerCommand trainer = {0};
  bool is_made = trainer_command_make(&trainer, &shaped, &recorded, error);
  recorded.settings.steps = wanted;
  Recording *recording = is_made ? record_job_run_into(recorded, output, error) : NULL;
  trainer_command_free(&trainer);
  words->count--;
  return recording;
}

static Recording *record_shape(const RecordedShapes *shapes, const RecordedShape *sample,
                               const char *trace, FILE *output, Error *error) {
  RecordJob recorded = shapes->recorded;
  Words words = words_of(json_member(sample->shape, "command"));
  Recording *recording;
  recorded.settings.steps = sample->steps;
  recorded.trace = trace;
  if (shapes->is_trainer) {
    recording = record_trainer(shapes->job, recorded, &words, output, error);
  } else {
    ARRAY_PUSH(words, NULL);
    recorded.settings.command = words.items;
    recording = record_job_run_into(recorded, output, error);
  }
  free(words.items);
  if (recording && trace && process_interruption()) unlink(trace); /* or it would be used again */
  record_job_pass_on_signal();
  return recording;
}

/* The command's output is shown only if it fails, and no shorter shape is left to try. */
static Source *record_source(const RecordedShapes *shapes, const RecordedShape *sample,
                             const char *trace, Error *error) {
  const char *name = json_string(sample->shape, "name");
  FILE *output = scratch_open_file(error);
  if (!output) return NULL;
  if (cJSON_GetArraySize(json_member(sample->shape, "values")))
    fprintf(stderr, "Recording %s\n", name);
  Source source = {.recording = record_shape(shapes, sample, trace, output, error)};
  if (!source.recording && !json_member(sample->shape, "shorter")) record_job_show_output(output);
  fclose(output);
  if (!source.recording) return NULL;
  source.name = memory_copy_string(name);
  return memory_copy(&source, 1, sizeof source);
}

static Source *read_saved(const char *path, Error *error) {
  Source *source = source_open(path, error);
  if (!source || (source->recording && source->recording->had_no_limit)) return source;
  source_close(source);
  error_format(error, "%s isn't a trace from 'oomsim record'", path);
  return NULL;
}

static Text path_of(const char *folder, const cJSON *shape, const char *ending) {
  Text path = {0};
  text_printf(&path, "%s/%s.jsonl%s", folder, json_string(shape, "name"), ending);
  return path;
}

/* The path of the shape's trace in the folder, or an empty text. */
static Text find_saved(const char *folder, const cJSON *shape) {
  static const char *const ENDINGS[] = {"", ".gz"};
  for (size_t i = 0; folder && shape && i < COUNT_OF(ENDINGS); i++) {
    Text path = path_of(folder, shape, ENDINGS[i]);
    if (access(path.data, F_OK) == 0) return path;
    text_free(&path);
  }
  return (Text){0};
}

static Source *obtain(const RecordedShapes *shapes, const RecordedShape *sample, Error *error) {
  const char *folder = shapes->folder;
  if (!folder) return record_source(shapes, sample, NULL, error);
  Text path = find_saved(folder, sample->shape);
  Source *source = NULL;
  if (path.size) {
    fprintf(stderr, "Reading %s\n", path.data);
    source = read_saved(path.data, error);
  } else if (mkdir(folder, 0777) == 0 || errno == EEXIST ||
             FAIL(error, "--recordings %s: %s", folder, strerror(errno))) {
    path = path_of(folder, sample->shape, "");
    source = record_source(shapes, sample, path.data, error);
  }
  text_free(&path);
  return source;
}

bool recorded_shapes_add(RecordedShapes *shapes, const cJSON *shape, int64_t steps, Error *error) {
  const cJSON *shorter = json_member(shape, "shorter");
  Text saved = find_saved(shapes->folder, shorter);
  shapes->takes_shorter |= saved.size > 0;
  text_free(&saved);
  RecordedShape sample = {shorter && shapes->takes_shorter ? shorter : shape, .steps = steps,
                          .is_check = strcmp(json_string(shape, "role"), "learn") != 0};
  sample.source = obtain(shapes, &sample, error);
  if (!sample.source && shorter && sample.shape != shorter) {
    fputs("The script failed at that shape, so the next recordings use lengths of up to 512.\n",
          stderr);
    shapes->takes_shorter = true;
    sample.shape = shorter;
    sample.source = obtain(shapes, &sample, error);
  }
  if (sample.source) ARRAY_PUSH(shapes->list, sample);
  if (sample.source || !cJSON_GetArraySize(json_member(shape, "values"))) return sample.source;
  return FAIL_WITHIN(error, "at %s (--vary sets the shapes): ", json_string(sample.shape, "name"));
}

/* A mark's site has its batch's label as its source. */
bool recorded_shape_varies(const RecordedShape *sample) {
  const Sites *sites = &sample->source->recording->sites;
  size_t labels = 0;
  for (size_t i = 0; i < sites->sites.count; i++)
    labels += strcmp(sites->sites.items[i].module, "batch # forward") == 0;
  return labels > 1;
}

void recorded_shapes_free(RecordedShapes *shapes) {
  for (size_t i = 0; i < shapes->list.count; i++) source_close(shapes->list.items[i].source);
  free(shapes->list.items);
}
