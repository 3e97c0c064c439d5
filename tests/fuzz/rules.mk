# make fuzz         fuzzes each parser for FUZZ_SECONDS under ASan and UBSan; FUZZ=name picks some
# make fuzz-quick   a short seeded pass of FUZZ_RUNS inputs each, from the committed seeds alone
# Both need clang. An input that fails is saved in build/fuzz/; give it to the target to see why.

FUZZ ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(sort $(wildcard tests/fuzz/*_fuzz.c)))
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 600
FUZZ_RUNS ?= 20000
FUZZ_BUILD = $(BUILD)/fuzz
# Building a job in Lua takes far longer than any other input.
quick_runs = $(if $(filter job,$(1)),$$(($(FUZZ_RUNS) / 10)),$(FUZZ_RUNS))

.PHONY: fuzz fuzz-quick fuzz-programs

fuzz-programs:
	@$(MAKE) --no-print-directory BUILD=$(FUZZ_BUILD) CC=$(FUZZ_CC) \
	  CFLAGS='$(SANITIZERS) -fsanitize=fuzzer-no-link' $(FUZZ:%=$(FUZZ_BUILD)/%-fuzzer)

# From an archive a target takes only the code it calls, which keeps each run fast.
$(BUILD)/liboomsim.a: $(OBJECTS)
	rm -f $@ && $(AR) qcs $@ $^

.PRECIOUS: $(BUILD)/tests/fuzz/%_fuzz.o
$(BUILD)/%-fuzzer: $(BUILD)/tests/fuzz/%_fuzz.o $(BUILD)/liboomsim.a
	$(LINK) -fsanitize=fuzzer

# $(call run_fuzzer,NAME,CORPUS,OPTIONS) prints the last line of the log, or its end on a failure.
define run_fuzzer
	@mkdir -p $(FUZZ_BUILD)/$(2)/$(1) && printf '%s: ' $(1)
	@$(FUZZ_BUILD)/$(1)-fuzzer $(3) -timeout=10 -artifact_prefix=$(FUZZ_BUILD)/$(1)- \
	  $(addprefix -dict=,$(wildcard tests/fuzz/$(1).dict)) $(FUZZ_BUILD)/$(2)/$(1) \
	  $(wildcard tests/fuzz/seeds/$(1)) </dev/null 2>$(FUZZ_BUILD)/$(1).log \
	  || { tail -n 60 $(FUZZ_BUILD)/$(1).log; exit 1; }
	@tail -n 1 $(FUZZ_BUILD)/$(1).log

endef

fuzz: fuzz-programs
	$(foreach name,$(FUZZ),$(call run_fuzzer,$(name),corpus,-max_total_time=$(FUZZ_SECONDS)))

fuzz-quick: fuzz-programs
	@rm -rf $(FUZZ_BUILD)/quick
	$(foreach name,$(FUZZ),$(call run_fuzzer,$(name),quick,-seed=1 -runs=$(call quick_runs,$(name))))

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
