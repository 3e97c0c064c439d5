/* Pickle's stack machine: its stack, its marks, its memo, and the containers being filled.
 *
 * A container is finished as soon as it is put into another or referred to. Only data that contains
 * itself would add to it later, and that is refused. */
#ifndef FORMATS_PICKLE_MACHINE_H
#define FORMATS_PICKLE_MACHINE_H

#include "formats/pickle.h"

typedef struct {
  PickleValue value; /* its kind, depth and count so far; once finished, what it has become */
  size_t start;      /* of its items in `pending` */
  size_t place;      /* on the stack */
  size_t memo;       /* its number there, or SIZE_MAX */
  bool finished;
} Container;

typedef struct {
  Pickle *pickle;
  PickleFold *fold;
  void *context;
  Error *error;
  ARRAY(PickleValue) stack, pending, memo;
  ARRAY(Container) containers; /* those on the stack, where each is PICKLE_UNFINISHED */
  size_t marks[PICKLE_DEEPEST + 1], mark_count;
} Machine;

void machine_free(Machine *machine);

bool machine_grow_stack(Machine *machine);
static inline bool machine_push(Machine *machine, PickleValue value) {
  if (machine->stack.count == machine->stack.capacity && !machine_grow_stack(machine)) return false;
  machine->stack.items[machine->stack.count++] = value;
  return true;
}

bool machine_recall_slowly(Machine *machine, uint64_t number);
static inline bool machine_recall(Machine *machine, uint64_t number) {
  if (number >= machine->memo.count) return machine_recall_slowly(machine, number);
  PickleValue value = machine->memo.items[number];
  if (value.kind == PICKLE_UNFINISHED || value.kind == PICKLE_MISSING)
    return machine_recall_slowly(machine, number);
  return machine_push(machine, value);
}
bool machine_memoize(Machine *machine, uint64_t number);

bool machine_mark(Machine *machine);
bool machine_open(Machine *machine, PickleKind kind);

/* These take `count` values off the stack, or with TO_MARK all down to the last mark. */
#define TO_MARK SIZE_MAX
bool machine_add_items(Machine *machine, PickleKind kind, size_t count);
bool machine_make_tuple(Machine *machine, size_t count);

/* Sets the pickle's root. */
bool machine_stop(Machine *machine);

#endif
