/* oomsim completion. It prints a script for a shell, and that script asks it for the candidates. */
#include <stdio.h>

#include "base/embedded.h"
#include "commands/command.h"
#include "commands/completion/candidates.h"

static const Flag COMPLETION_FLAGS[] = {
    {"line", "TEXT", "print what may come next on this command line; the scripts call this"},
    {0},
};

static bool print_script(const char *shell, Error *error) {
  if (!shell) return FAIL(error, "completion needs the name of your shell: bash or zsh");
  Text path = {0};
  text_printf(&path, "sim/commands/completion/script.%s", shell);
  const EmbeddedFile *script = embedded_find(path.data);
  text_free(&path);
  if (!script) return FAIL(error, "there is no completion for '%s', only for bash and zsh", shell);
  fputs(script->data, stdout);
  return true;
}

static Status complete(Arguments *arguments, Error *error) {
  const char *line = arguments_value(arguments, "line");
  const char *shell = line ? NULL : arguments_take_operand(arguments);
  if (!arguments_expect_none(arguments, error)) return STATUS_BAD_INPUT;
  if (!line) return print_script(shell, error) ? STATUS_DONE : STATUS_BAD_INPUT;
  Text text = {0};
  candidates_write(&text, line);
  text_print(&text);
  return STATUS_DONE;
}

const Command COMPLETION_COMMAND = {
    .name = "completion",
    .operands = "bash|zsh",
    .summary = "prints a script that makes the Tab key complete oomsim's options",
    .examples = "  eval \"$(oomsim completion bash)\"  # in ~/.bashrc\n"
                "  eval \"$(oomsim completion zsh)\"   # in ~/.zshrc, after compinit\n",
    .flags = (const Flag *const[]){COMPLETION_FLAGS, NULL},
    .run = complete,
};
