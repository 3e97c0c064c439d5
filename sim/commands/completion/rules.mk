# The scripts that `oomsim completion` prints are built into the program.

COMPLETION_SCRIPTS = sim/commands/completion/script.bash sim/commands/completion/script.zsh
EMBEDDED += $(COMPLETION_SCRIPTS)
$(BUILD)/embedded.c: $(COMPLETION_SCRIPTS)
