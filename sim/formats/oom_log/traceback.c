#include "formats/oom_log/traceback.h"

#include <stdio.h>
#include <string.h>

/* In bytes of plain text. A traceback that ends further from the message is another error's. */
enum { LONGEST_TRACEBACK = 1 << 16, MOST_AFTER_LAST_FRAME = 3000, LONGEST_FRAME = 400 };

typedef struct {
  const char *path, *function;
  long line; /* 0 when not given */
} TracebackFrame;

static const char LOADING[] = "loading", FORWARD[] = "forward", BACKWARD[] = "backward",
                  OPTIMIZER[] = "optimizer", EVALUATION[] = "evaluation",
                  GENERATION[] = "generation";

/* A frame marks a phase when its path holds `in_path` and its function is one of `functions`. */
static const struct {
  const char *phase, *in_path, *functions;
} MARKERS[] = {
    {BACKWARD, "", " backward _engine_run_backward run_backward "},
    {BACKWARD, "autograd/", " grad "},
    {FORWARD, "", " forward _call_impl compute_loss training_step "},
    {OPTIMIZER, "optim", " step _init_group adam adamw init_state "},
    {OPTIMIZER, "", " _maybe_opt_step unscale_ clip_grad_norm_ _take_model_step "},
    {EVALUATION, "",
     " evaluate evaluation_loop prediction_loop prediction_step validate validation_step test_step "
     "predict "},
    {GENERATION, "", " generate beam_search greedy_search _beam_search "},
    {LOADING, "",
     " from_pretrained load_state_dict load_model load_weights set_module_tensor_to_device "
     "_load_pretrained_model _load_state_dict_into_meta_model caching_allocator_warmup "
     "_materialize_copy load_checkpoint_in_model dispatch_model _move_model_to_device "},
    {LOADING, "modules/module.py", " _apply convert to cuda "},
    {LOADING, "safetensors/", " load_file "},
    {LOADING, "serialization.py", " load "},
    {LOADING, "torch/nn/", " __init__ "},
};

/* The ".py" that " in " follows. A logger may have put its own file's name before it. */
static char *find_frame_suffix(char *text) {
  for (char *suffix = text; (suffix = strstr(suffix, ".py")); suffix++) {
    const char *in = strstr(suffix, " in ");
    if (in && strspn(suffix + 3, " ,:line0123456789") >= (size_t)(in - suffix - 3)) return suffix;
  }
  return NULL;
}

/* Cuts a line such as `File a.py , line 3, in f`, `a.py:3 in f` or `a.py in A.f(x)` into parts. */
static bool read_frame(char *text, TracebackFrame *frame) {
  char *suffix = find_frame_suffix(text), *in = suffix ? strstr(suffix, " in ") : NULL;
  if (!in) return false;
  char *path = suffix, *function = in + 4, *digits = strpbrk(suffix, "0123456789");
  while (path > text && path[-1] != ' ') path--;
  function[strcspn(function, " (")] = '\0';
  char *dot = strrchr(function, '.');
  *frame = (TracebackFrame){path, dot ? dot + 1 : function,
                            digits && digits < in ? strtol(digits, NULL, 10) : 0};
  suffix[3] = '\0';
  return *frame->function;
}

static const char *marked_phase(const TracebackFrame *frame) {
  char word[LONGEST_FRAME + 3];
  snprintf(word, sizeof word, " %s ", frame->function);
  for (size_t i = 0; i < COUNT_OF(MARKERS); i++)
    if (strstr(MARKERS[i].functions, word) && strstr(frame->path, MARKERS[i].in_path))
      return MARKERS[i].phase;
  return NULL;
}

/* The innermost frame that marks a phase decides, since some frameworks run forward and backward
 * from within optimizer.step. The exception is a forward pass, or the loading of a module: it
 * belongs to the backward pass (a recomputation), evaluation or generation that called it. */
static const char *next_phase(const char *outer, const char *inner) {
  if (!inner) return outer;
  bool runs_network = outer && outer != OPTIMIZER && outer != LOADING;
  return runs_network && (inner == FORWARD || (inner == LOADING && outer == FORWARD)) ? outer
                                                                                      : inner;
}

static bool is_of_loss(const TracebackFrame *frame) {
  static const char FUNCTIONS[] =
      " cross_entropy fixed_cross_entropy ForCausalLMLoss "
      "selective_log_softmax entropy_from_logits get_batch_logps convert_to_fp32 ";
  char word[LONGEST_FRAME + 3];
  snprintf(word, sizeof word, " %s ", frame->function);
  return strstr(FUNCTIONS, word) != NULL;
}

static void add_frame(Origin *origin, const TracebackFrame *frame) {
  origin->phase = next_phase(origin->phase, marked_phase(frame));
  origin->is_in_loss |= is_of_loss(frame);
  if (strstr(frame->path, "/torch/")) return;
  const char *slash = strrchr(frame->path, '/');
  char line[24] = "";
  if (frame->line) snprintf(line, sizeof line, ":%ld", frame->line);
  snprintf(origin->place, sizeof origin->place, "%.64s%s in %.64s", slash ? slash + 1 : frame->path,
           line, frame->function);
}

/* What people paste is often only the last line of source. */
static const char *phase_in_source(const char *text) {
  if (strstr(text, "run_backward(")) return BACKWARD;
  if (strstr(text, "t.to(device, dtype if t.is_floating_point()") ||
      strstr(text, "param_applied = fn(param)") || strstr(text, "new_value = value.to(device"))
    return LOADING;
  return strstr(text, "exp_avg") ? OPTIMIZER : NULL;
}

/* True when the line belongs to a traceback. */
static bool add_line(Origin *origin, char *text) {
  TracebackFrame frame;
  if (strstr(text, "Traceback (most recent")) *origin = (Origin){0};
  const char *phase = phase_in_source(text);
  if (phase) origin->phase = next_phase(origin->phase, phase);
  bool was_in_loss = origin->is_in_loss;
  origin->is_in_loss |= strstr(text, "logits.float()") || strstr(text, "= self.lm_head(") ||
                        strstr(text, "shift_logits =");
  if (!read_frame(text, &frame)) return phase || origin->is_in_loss != was_in_loss;
  add_frame(origin, &frame);
  return true;
}

Origin traceback_read(const char *start, const char *end) {
  Origin origin = {0};
  const char *last_frame = NULL;
  if (end - start > LONGEST_TRACEBACK) start = end - LONGEST_TRACEBACK;
  while (start < end) {
    const char *newline = memchr(start, '\n', (size_t)(end - start)),
               *stop = newline ? newline : end;
    char text[LONGEST_FRAME + 1] = {0};
    memcpy(text, start, LESSER((size_t)(stop - start), (size_t)LONGEST_FRAME));
    if (add_line(&origin, text)) last_frame = stop;
    start = stop + 1;
  }
  return last_frame && end - last_frame <= MOST_AFTER_LAST_FRAME ? origin : (Origin){0};
}
