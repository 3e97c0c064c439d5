# make          builds build/oomsim
# make demo     shows a delayed out-of-memory error
# make test     runs the tests; make sanitize runs them under ASan and UBSan
# make deps     installs the libraries on Debian and Ubuntu, as demo and test do
# make install  installs the program under PREFIX; make wheel builds a wheel for pip
# V=1 shows the full commands. Further targets come from the rules.mk files under sim/ and tests/.

BUILD ?= build
VERSION := $(shell sed -n 's/^.define VERSION "\(.*\)"$$/\1/p' sim/main.c)
CFLAGS ?= -O2 -flto=auto
WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
SANITIZERS = -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

# _BSD_SOURCE is _DEFAULT_SOURCE for glibc before 2.19.
LANGUAGE = -std=c11 -D_XOPEN_SOURCE=700 -D_DEFAULT_SOURCE -D_BSD_SOURCE -D_DARWIN_C_SOURCE \
           -Isim $(LIBRARY_CFLAGS)
# $(call quietly,VERB,FILE) starts a recipe line. It prints two words in place of the command.
is_silent = $(findstring s,$(firstword -$(MAKEFLAGS)))
quietly = $(if $(filter 1,$(V))$(is_silent),,@printf '%-7s %s\n' $(1) $(2) && )
COMPILE = $(call quietly,compile,$<)$(CC) $(LANGUAGE) -pthread $(WARNINGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(call quietly,link,$@)$(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARY_LIBS) -lm

SOURCES := $(filter-out sim/main.c sim/tools/% $(wildcard sim/record/*/*.c),$(sort $(shell find sim -name '*.c')))
EMBEDDED := $(sort $(shell find models scenarios plots -type f; find sim -name '*.lua'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/embedded.o
TEST_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard tests/harness/*.c tests/unit/*.c)))

.PHONY: all deps demo test sanitize clean FORCE
.DELETE_ON_ERROR:

all: $(BUILD)/oomsim

$(BUILD)/oomsim: $(BUILD)/sim/main.o $(OBJECTS)
	$(LINK)

$(BUILD)/run-tests: $(TEST_OBJECTS) $(OBJECTS)
	$(LINK)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/embedded.o: $(BUILD)/embedded.c
	$(COMPILE) -c $< -o $@

$(BUILD)/embedded.c: $(BUILD)/embed $(EMBEDDED) $(BUILD)/embedded.list
	$(call quietly,embed,$@)$(BUILD)/embed $(EMBEDDED) > $@

EMBED_SOURCES = sim/tools/embed.c sim/script/formulas/rewrite.c sim/script/formulas/tokens.c \
                sim/base/text.c sim/base/memory.c
$(BUILD)/embed: $(EMBED_SOURCES) $(wildcard $(EMBED_SOURCES:.c=.h))
	$(call quietly,compile,$<)$(CC) $(LANGUAGE) $(WARNINGS) -O1 $(CPPFLAGS) $(LDFLAGS) \
	  -o $@ $(EMBED_SOURCES) $(LIBRARY_LIBS) -lm

# Changes only when a file comes or goes, so that a deleted one leaves the program too.
$(BUILD)/embedded.list: FORCE
	@echo $(EMBEDDED) | cmp -s - $@ || echo $(EMBEDDED) > $@

$(BUILD)/libraries.mk: sim/tools/libraries.sh
	@mkdir -p $(@D)
	@CC='$(CC)' sh sim/tools/libraries.sh $(if $(filter deps demo test,$(MAKECMDGOALS)),--install) > $@

deps:
	@CC='$(CC)' sh sim/tools/libraries.sh --install >/dev/null

DEMO_LENGTHS = 580,482,537,301,514,567,322,429,497,914,535,251,470,861,610,473,499,246,439,280,638,419,374,724,440,1012,516,354,302,397,520,518,669,352,483,1024,503,306,356,820
DEMO = run train --model gpt2 --batch 8 --seq $(DEMO_LENGTHS) --mask --attention eager \
       --precision fp16 --world 2 --gpu rtx3090 --outside 2500MiB --steps 40

# Status 1 means out of memory, which is what the demo is there to show.
demo: $(BUILD)/oomsim
	$(BUILD)/oomsim $(DEMO) || [ $$? -eq 1 ]

# ONLY=text runs the tests whose file or name contains that text.
test: $(BUILD)/oomsim $(BUILD)/run-tests
	@$(BUILD)/run-tests $(BUILD)/oomsim '$(ONLY)' $(sort $(wildcard tests/*/*_test.lua))

sanitize:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitize CFLAGS='$(SANITIZERS)' test

clean:
	rm -rf $(BUILD)

# The system's libraries are looked for unless no goal needs them, or LIBRARY_LIBS names others.
ifneq ($(filter-out clean uninstall dist wheel,$(or $(MAKECMDGOALS),all)),)
ifneq ($(origin LIBRARY_LIBS),command line)
include $(BUILD)/libraries.mk
endif
endif
include $(sort $(shell find sim -name rules.mk) $(wildcard tests/*/rules.mk))
-include $(OBJECTS:.o=.d) $(TEST_OBJECTS:.o=.d) $(BUILD)/sim/main.d
