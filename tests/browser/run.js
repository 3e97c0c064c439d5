// Drives the HTML report as a user does: node tests/browser/run.js build/oomsim [ONLY]
// Expected figures come from the same run's text, --json and --narrate, or from the scenario's own
// sizes.
"use strict";
const assert = require("assert").strict;
const fs = require("fs");
const path = require("path");
const { Browser } = require("./browser.js");
const { folder } = require("./reports.js");

const TIME_LIMIT_MS = 180000;

function chosenTests(only) {
  const files = fs.readdirSync(__dirname).filter((file) => file.endsWith("_test.js"));
  return files.flatMap((file) =>
    Object.entries(require(`./${file}`)).filter(([name]) => `${file} ${name}`.includes(only))
  );
}

async function passes(browser, name, test) {
  const watchdog = setTimeout(() => {
    browser.process.kill();
    throw new Error(`the browser doesn't answer in: ${name}`);
  }, TIME_LIMIT_MS);
  try {
    await browser.setTheme("light");
    await test(browser);
    assert.deepEqual(browser.faults, []);
    return true;
  } catch (error) {
    console.log(`FAILED: ${name}\n${error.stack}\n${browser.faults.join("\n")}`);
    return false;
  } finally {
    clearTimeout(watchdog);
  }
}

async function main() {
  const tests = chosenTests(process.argv[3] || "");
  const browser = await Browser.start(path.join(folder, "profile"));
  let failed = 0;
  for (const [name, test] of tests) if (!(await passes(browser, name, test))) failed++;
  await browser.stop();
  fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  console.log(`${tests.length - failed} passed, ${failed} failed`);
  process.exitCode = failed || !tests.length ? 1 : 0;
}

main();
