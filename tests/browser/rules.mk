# make test-browser  drives the HTML report in headless Chromium; it needs node and chromium

.PHONY: test-browser

test-browser: $(BUILD)/oomsim
	@node tests/browser/report_test.js $(BUILD)/oomsim
