// Which steps the report has, how to get to them, and how to add one.
"use strict";
const assert = require("assert").strict;
const fs = require("fs");
const {
  DELAYED,
  assertShows,
  clickStep,
  inFolder,
  oomsim,
  openReport,
  shell,
  typeStep,
  writeScenario,
} = require("./reports.js");

// Step 77,777 needs more than any before it. Without the cache, no other step is special.
const LONG_RUN = `local batch = sim.part(function(size) sim.free(sim.alloc(size * sim.MiB)) end)
  sim.alloc("2MiB", "weight")
  sim.steps(100000, function(step) batch(step == 77777 and 300 or 20) end)`;

function churningSteps(steps, requests) {
  return `local batch = sim.part(function()
    for _ = 1, ${requests} do sim.free(sim.alloc("2MiB", "x")) end end)
    sim.steps(${steps}, function() batch() end)`;
}

// The numbers of the events in a narration whose words match.
function narratedEvents(words, pattern) {
  const events = oomsim(...words, "--narrate", "all").split("\n\n");
  const matching = events.filter((told) => /^\d+\. /.test(told) && pattern.test(told));
  return matching.map((told) => parseInt(told));
}

async function runOfferedCommand(browser, name = "report.html") {
  const [command] = await browser.texts("#left-out pre");
  fs.rmSync(inFolder(name));
  shell(command);
  await browser.open(inFolder(name));
  return command;
}

async function assertStepCanBeAdded(browser, step, name) {
  await typeStep(browser, step);
  await assertShows(browser, "left-out", `Step ${step} isn't in this report.`);
  assert.equal(await browser.text("place"), "");
  const command = await runOfferedCommand(browser, name);
  await assertShows(browser, "place", `Step ${step},`);
  return command;
}

module.exports = {
  async "one click on a jump in reserved memory shows that step's new segments"(browser) {
    const made = narratedEvents([...DELAYED, "--show-steps", "10"], /New segment/);
    await openReport(browser, DELAYED);
    await clickStep(browser, 10, -12);
    await assertShows(browser, "place", "Step 10,", `event ${made[made.length - 1]}`);
    await assertShows(browser, "told", "New segment");
    await assertShows(browser, "map-caption", `Step 10 has made ${made.length} new segments`);
    const { top, bottom } = await browser.box("#map");
    assert.ok(top > 0 && bottom < 900, `the map lies from ${top} to ${bottom}`);
  },

  async "each batch that made stranded segments leads to its step"(browser) {
    await openReport(browser, DELAYED);
    for (const step of [10, 6, 1]) {
      await browser.click("#origin-bars .measure", `step ${step},`);
      await assertShows(browser, "place", `Step ${step},`);
      await assertShows(browser, "told", "New segment");
    }
  },

  async "a click on a step that is left out gives the command that adds it"(browser) {
    await openReport(browser, [...DELAYED, "--trace", "other.jsonl"]);
    await assertShows(browser, "overview-note", "the events of steps 1, 6, 10 and 26.");
    await clickStep(browser, 14);
    await assertShows(browser, "left-out", "Step 14 isn't in this report.");
    assert.equal(
      await runOfferedCommand(browser),
      "oomsim run lessons/06-lengths --html report.html --show-steps 14 --show-rank 0"
    );
    await assertShows(browser, "place", "Step 14,");
    await assertShows(browser, "overview-note", "the events of steps 1, 6, 10, 14 and 26.");
    await browser.press("o");
    await assertShows(browser, "action", "Try to allocate");
  },

  async "that command works for a trace, a snapshot, advise and odd file names"(browser) {
    const [scenario, name] = ["it's $(a) job.lua", "my `report`.html"];
    writeScenario(scenario, churningSteps(60, 2));
    oomsim("run", scenario, "--trace", "job.jsonl");
    const train = ["train", "--seq", "8", "--batch", "1", "--steps", "24"];
    oomsim("run", ...train, "--snapshot", "job.pickle");
    for (const words of [
      ["run", scenario, "--show-steps=3-4"],
      ["replay", "job.jsonl", "--check"],
      ["replay", "job.pickle"],
      ["advise", scenario],
    ]) {
      await openReport(browser, words, name);
      await assertStepCanBeAdded(browser, 12, name);
    }
    await assertShows(browser, "advice", "needs no remedy");
  },

  async "--show-steps gives every step of its range"(browser) {
    await openReport(browser, [...DELAYED, "--show-steps", "9-26"]);
    await clickStep(browser, 17);
    await assertShows(browser, "place", "Step 17,");
    for (let step = 9; step <= 26; step++) {
      await typeStep(browser, step);
      await assertShows(browser, "place", `Step ${step},`);
    }
    await assertShows(browser, "overview-note", "the events of steps 1, 6 and 9 to 26.");
  },

  async "the page and the terminal say what the size limit leaves out of a range"(browser) {
    const name = writeScenario("many.lua", churningSteps(400, 1000));
    const { stderr } = shell(`oomsim run ${name} --show-steps 1-400 --html report.html`);
    assert.ok(fs.statSync(inFolder("report.html")).size < 14e6);
    const first = Number(stderr.match(/size limit.* from step (\d+) on/)[1]);
    await browser.open(inFolder("report.html"));
    await assertShows(browser, "overview-note", `left out ${401 - first} of the 400 steps`);
    await typeStep(browser, first - 1);
    await assertShows(browser, "place", `Step ${first - 1},`);
    await assertStepCanBeAdded(browser, first);
  },

  async "a run of 100,000 steps is small, and a click reaches its one jump"(browser) {
    await openReport(browser, ["run", writeScenario("long.lua", LONG_RUN)]);
    assert.ok(fs.statSync(inFolder("report.html")).size < 300000);
    await assertShows(browser, "overview", "the highest of every 128 steps");
    await browser.press("f");
    await browser.point("#overview svg", 0.78, 100, true);
    await assertShows(browser, "place", "Step 77777,");
    await assertShows(browser, "map-caption", "1 new segment (300 MiB)");
    await assertStepCanBeAdded(browser, 99999);
  },

  async "caught OOMs are marked, and each can be reached"(browser) {
    const words = [...DELAYED, "--catch-oom"];
    await openReport(browser, words);
    assert.equal((await browser.texts("#overview .cross:not(.swatch)")).length, 2);
    for (const [i, step] of [26, 36].entries()) {
      const ofStep = [...words, "--show-steps", String(step)];
      const [failed] = narratedEvents(ofStep, /Try to allocate/);
      const [forwardEnds] = narratedEvents(ofStep, /End of forward/);
      const phase = forwardEnds < failed ? "backward" : "forward";
      await browser.click(`#overview svg :nth-child(${i + 1} of .cross)`);
      await assertShows(browser, "place", `Step ${step}, ${phase}, event ${failed}`);
      await assertShows(browser, "action", "Try to allocate");
      await assertShows(browser, "map-key", "a free block that couldn't be used");
    }
  },

  async "an event in the middle of a very long step has a command too"(browser) {
    await openReport(browser, ["run", writeScenario("endless.lua", churningSteps(1, 100000))]);
    await browser.point("#overview svg", 0.3, 100, true);
    const [, event] = (await browser.text("left-out")).match(/Event (\d+) of step 1 isn't/);
    await runOfferedCommand(browser);
    await browser.point("#overview svg", 0.3, 100, true);
    await assertShows(browser, "place", `event ${event}`);
    await browser.point("#overview svg", 0.9, 100, true);
    const [, late] = (await browser.text("left-out")).match(/Event (\d+) of step 1 isn't/);
    const [command] = await browser.texts("#left-out pre");
    assert.match(shell(command).stdout, new RegExp(`\n${late}\\. (Allocate|Free) 2 MiB`));
  },
};
