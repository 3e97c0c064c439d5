# make test-browser  drives the HTML report in headless Chromium; it needs node and chromium

.PHONY: test-browser

# ONLY=text runs the tests whose file or name contains that text.
test-browser: $(BUILD)/oomsim
	@node tests/browser/run.js $(BUILD)/oomsim '$(ONLY)'
