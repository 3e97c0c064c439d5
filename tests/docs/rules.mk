# make docs   rewrites the output shown in README.md and docs/ where it is stale

.PHONY: docs

docs: $(BUILD)/oomsim $(BUILD)/run-tests
	@REWRITE_DOCS=1 $(BUILD)/run-tests $(BUILD)/oomsim tests/docs/ tests/docs/manual_test.lua
