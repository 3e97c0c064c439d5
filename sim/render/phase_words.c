#include "render/phase_words.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"

typedef struct {
  const char *phase, *words;
  bool is_setup;
} PhaseWords;

static const PhaseWords PHASES[] = {
    {"model", "while moving the model to the GPU", true},
    {"parallel", "while setting up distributed training", true},
    {"forward", "in the forward pass", false},
    {"backward", "in the backward pass", false},
    {"optimizer", "in the optimizer step", false},
    {"eval", "in evaluation", false},
    {"generate", "in generation", false},
};

static const PhaseWords *find(const char *phase) {
  for (size_t i = 0; i < COUNT_OF(PHASES); i++)
    if (strcmp(PHASES[i].phase, phase) == 0) return &PHASES[i];
  return NULL;
}

void phase_add_moment(Text *text, int64_t step, const char *phase) {
  const PhaseWords *known = find(phase);
  if (step > 1 || !known || !known->is_setup)
    text_printf(text, "at step %" PRId64 "%s", step, *phase ? ", " : "");
  if (known) {
    text_add(text, known->words);
  } else if (*phase) {
    text_add(text, "in the phase '");
    text_add_printable(text, phase);
    text_add(text, "'");
  }
}
