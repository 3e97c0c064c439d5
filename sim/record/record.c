#include "record/record.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "record/inbox.h"
#include "record/process.h"
#include "record/scratch.h"

enum { POLL_MILLISECONDS = 20, SECONDS_FOR_THE_REST = 3 };

static bool is_listening(const Inbox *inbox) { return inbox->reply == RECORD_GO_ON; }

static void receive_rest(Inbox *inbox, Error *error) {
  time_t deadline = time(NULL) + SECONDS_FOR_THE_REST;
  while (is_listening(inbox) && time(NULL) <= deadline) {
    inbox_ask_for_rest(inbox);
    if (!inbox_receive(inbox, inbox->senders.count ? POLL_MILLISECONDS : 0, error) &&
        !inbox->senders.count)
      return;
  }
}

static RecordEnd describe_exit(int status, Error *error) {
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return RECORD_EXITED;
  if (WIFEXITED(status))
    error_format(error, "the command failed with status %d", WEXITSTATUS(status));
  else
    error_format(error, "the command was ended by signal %d (%s)%s", WTERMSIG(status),
                 strsignal(WTERMSIG(status)),
                 WTERMSIG(status) == SIGKILL ? ", perhaps for lack of RAM" : "");
  return RECORD_CRASHED;
}

static RecordEnd follow(Process *process, Inbox *inbox, Error *error) {
  while (is_listening(inbox) && !process_interruption() && !process_has_exited(process))
    inbox_receive(inbox, POLL_MILLISECONDS, error);
  receive_rest(inbox, error);
  if (!is_listening(inbox)) return inbox->reply == RECORD_ENOUGH ? RECORD_STOPPED : RECORD_FAILED;
  return process->has_exited ? describe_exit(process->status, error) : RECORD_INTERRUPTED;
}

/* A command that is killed leaves its progress bar unfinished, and perhaps the cursor hidden. */
static void end_its_line(int file) {
  const char *ending = isatty(file) ? "\033[0m\033[?25h\n" : "\n";
  dprintf(file, "%s", ending);
}

static RecordEnd run_in(const char *scratch, const Protection *protection,
                        const RecordSettings *settings, const RecordListener *listener,
                        Error *error) {
  Inbox inbox;
  Process process;
  Environment environment = environment_for(settings, scratch, protection);
  RecordEnd end = RECORD_FAILED;
  if (inbox_open(&inbox, scratch, listener, error) &&
      process_start(&process, settings, &environment, protection, error)) {
    end = follow(&process, &inbox, error);
    process_stop(&process);
    if (!process.has_exited) end_its_line(settings->errors);
  }
  inbox_close(&inbox);
  environment_free(&environment);
  return end;
}

static bool write_trainer_job(const char *scratch, const RecordSettings *settings, Error *error) {
  if (!settings->trainer_job) return true;
  Text path = {0};
  text_printf(&path, "%s/job.json", scratch);
  bool written =
      scratch_write(path.data, settings->trainer_job, strlen(settings->trainer_job), error);
  text_free(&path);
  return written;
}

RecordEnd record_run(const RecordSettings *settings, const RecordListener *listener, Error *error) {
  Text scratch = {0};
  Protection protection = {.rules = -1};
  RecordEnd end = RECORD_FAILED;
  if (scratch_create(&scratch, error) && write_trainer_job(scratch.data, settings, error) &&
      protection_create(&protection, scratch.data, error)) {
    if (protection.rules < 0) listener->note(listener->context, PROTECTION_IS_PARTIAL);
    end = run_in(scratch.data, &protection, settings, listener, error);
  }
  protection_free(&protection);
  scratch_remove(&scratch);
  return end;
}
