# make lint     runs every linter, on two cores; make lint-c, lint-lua and so on run one
# make format   formats the C
# clang-tidy looks again only at files that changed, or whose headers did.

lint_files = $(sort $(shell find .ci sim models scenarios plots tests -type f \( $(1) \) 2>/dev/null))
LINT_C = $(call lint_files,-name '*.[ch]')
LINT_PYTHON = $(call lint_files,-name '*.py')
LINT_SHELL = $(shell grep -lE '^.!.*[/ ](ba)?sh$$' $(call lint_files,! -name '*.*' -o -name '*.sh')) \
  $(call lint_files,-name '*.bash')
TIDY_STAMPS = $(patsubst %.c,$(BUILD)/lint/%.tidy,$(filter %.c,$(LINT_C)))
# A tenth of the default number of paths for each function keeps the analyzer to a few minutes.
ANALYZER_BUDGET = -Xclang -analyzer-config -Xclang max-nodes=22500
LINT_JOBS ?= 2
LINTERS = lint-layers lint-format lint-lua lint-shell lint-python lint-js lint-c

.PHONY: lint format $(LINTERS)

lint:
	@$(MAKE) --no-print-directory --keep-going -j$(LINT_JOBS) --output-sync $(LINTERS)
	@echo 'lint: clean'

format:
	@clang-format -i $(LINT_C)

lint-layers:
	@tests/lint/layers.sh

lint-format:
	@clang-format --dry-run --Werror $(LINT_C)

lint-c: $(TIDY_STAMPS)

$(BUILD)/lint/%.tidy: %.c .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(LANGUAGE) $(ANALYZER_BUDGET) >$@.log 2>&1 \
	  || { grep -A 2 -E 'error:|not found' $@.log; echo 'More in $@.log'; exit 1; }
	@$(CC) $(LANGUAGE) -MM -MP -MT $@ -MF $@.d $< && touch $@

lint-lua:
	@luacheck --quiet --no-color .

lint-shell:
	@shellcheck $(LINT_SHELL)

# The report's scripts share one scope, so tsc and not eslint finds their undefined names.
# NODE_PATH is for Debian's eslint under a node from elsewhere.
lint-js:
	@NODE_PATH=/usr/share/nodejs eslint --format unix plots tests
	@tsc --allowJs --checkJs --noEmit --strict --skipLibCheck --target es2020 --lib es2020,dom \
	  --typeRoots plots/report plots/report/*.js

lint-python:
	@flake8 $(LINT_PYTHON)
	@mypy --config-file tests/lint/mypy.ini --cache-dir $(BUILD)/lint/mypy --no-error-summary \
	  tests/reference sim/record/python

-include $(wildcard $(BUILD)/lint/*/*.d $(BUILD)/lint/*/*/*.d $(BUILD)/lint/*/*/*/*.d)
