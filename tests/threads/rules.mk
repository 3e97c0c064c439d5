# make tsan   runs the commands that use threads under ThreadSanitizer

.PHONY: tsan

tsan:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/tsan CFLAGS='-O1 -g -fsanitize=thread'
	@tests/threads/run $(BUILD)/tsan/oomsim
