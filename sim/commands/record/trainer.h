/* `oomsim record trainer`: the command that runs the real Trainer on a job. */
#ifndef COMMANDS_RECORD_TRAINER_H
#define COMMANDS_RECORD_TRAINER_H

#include "commands/job/job.h"
#include "commands/record/job.h"

extern const Flag TRAINER_FLAGS[];

typedef struct {
  char *job;    /* as the script reads it */
  char *python; /* the default one */
  cJSON *answer;
  Words command, options;
} TrainerCommand;

/* Takes the scenario or the training config from the job's options, and fills in `recorded` with
 * the command and the device's options. Free the command even when this fails. */
bool trainer_command_make(TrainerCommand *command, const Job *job, RecordJob *recorded,
                          Error *error);
void trainer_command_free(TrainerCommand *command);

#endif
