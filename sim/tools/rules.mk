# make install, make uninstall   the program, its man page and its shell completion, under
#                                $(DESTDIR)$(PREFIX)
# make man                       build/oomsim.1, from the program's own --help
# make dist                      build/oomsim-VERSION.tar.gz, from the last commit

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
BASH_COMPLETION_DIR ?= $(PREFIX)/share/bash-completion/completions
ZSH_COMPLETION_DIR ?= $(PREFIX)/share/zsh/site-functions
DIST_NAME = oomsim-$(VERSION)

.PHONY: install uninstall man dist

man: $(BUILD)/oomsim.1

$(BUILD)/oomsim.1: $(BUILD)/oomsim sim/tools/man.sh sim/tools/man.awk
	@sh sim/tools/man.sh $(BUILD)/oomsim > $@

install: $(BUILD)/oomsim $(BUILD)/oomsim.1
	install -d "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(MANDIR)/man1" \
	  "$(DESTDIR)$(BASH_COMPLETION_DIR)" "$(DESTDIR)$(ZSH_COMPLETION_DIR)"
	install -m 755 $(BUILD)/oomsim "$(DESTDIR)$(BINDIR)/oomsim"
	install -m 644 $(BUILD)/oomsim.1 "$(DESTDIR)$(MANDIR)/man1/oomsim.1"
	install -m 644 sim/commands/completion/script.bash "$(DESTDIR)$(BASH_COMPLETION_DIR)/oomsim"
	install -m 644 sim/commands/completion/script.zsh "$(DESTDIR)$(ZSH_COMPLETION_DIR)/_oomsim"

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/oomsim" "$(DESTDIR)$(MANDIR)/man1/oomsim.1" \
	  "$(DESTDIR)$(BASH_COMPLETION_DIR)/oomsim" "$(DESTDIR)$(ZSH_COMPLETION_DIR)/_oomsim"

dist:
	@[ -e .git ] || { echo 'make dist needs a git checkout' >&2; exit 1; }
	@git diff --quiet HEAD || echo 'Uncommitted changes are left out.' >&2
	@mkdir -p $(BUILD)
	@git archive --format=tar.gz --prefix=$(DIST_NAME)/ -o $(BUILD)/dist.part HEAD
	@mv $(BUILD)/dist.part $(BUILD)/$(DIST_NAME).tar.gz
	@echo $(BUILD)/$(DIST_NAME).tar.gz
