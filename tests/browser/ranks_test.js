// Ranks that differ, and the choice among them.
"use strict";
const assert = require("assert").strict;
const fs = require("fs");
const {
  assertFitsEveryWidth,
  assertShows,
  inFolder,
  openReport,
  shell,
  typeStep,
  writeScenario,
} = require("./reports.js");

// Rank 0 allocates most at step 2, and reserves most at step 1105: the 200 MiB that it has cached
// lie in two segments, and the 150 MiB then asked for need a third. Rank 1 is refused a segment at
// step 40 and empties its cache, so it ends with the lower peak.
const TWO_RANKS = `local batch = sim.part(function(sizes)
    local first, second = sim.alloc(sizes // 1000 * sim.MiB), sim.alloc(sizes % 1000 * sim.MiB)
    sim.free(first) sim.free(second) end)
  local special = { [2] = { 100100, 20020 }, [1105] = { 150020, 20020 }, [30] = { 20020, 200020 },
    [40] = { 20020, 220020 } }
  sim.steps(3000, function(step) batch(special[step] or { 20020, 20020 }) end)`;

function openTwoRanks(browser) {
  const name = writeScenario("two.lua", TWO_RANKS, "ranks = 2,");
  return openReport(browser, ["run", name, "--capacity", "420MiB"]);
}

async function chooseNextRank(browser) {
  await browser.focus("#rank");
  await browser.press("ArrowDown");
}

module.exports = {
  // The steps pin today's output; the lengths are oomsim's own draws.
  async "a DDP job with varying lengths shows its late peak and its refused rank"(browser) {
    const job =
      "run train --batch 8 --lengths lognormal:300,0.7 --world 4 --gpu t4 --outside 140MiB " +
      "--steps 3000 --precision fp16 --mask";
    await openReport(browser, job.split(" "));
    await assertShows(browser, "moments", "Step 1105 peak reserved", "Step 2 peak allocated");
    await assertShows(browser, "troubled-ranks", "Rank 3 was refused memory once at step 3");
  },

  async "the step at which a rank reserves most is marked, beside its peak allocated"(browser) {
    await openTwoRanks(browser);
    await assertShows(browser, "figures", "Peak allocated200 MiB", "Peak reserved390 MiB");
    await assertShows(browser, "moments", "Step 1105 peak reserved", "Step 2 peak allocated");
    await browser.click("#moments button", "peak reserved");
    await assertShows(browser, "place", "Step 1105,");
    await assertShows(browser, "action", "Allocate 150 MiB");
    await assertShows(browser, "totals", "390 MiB reserved");
  },

  async "the event with the least headroom is marked, where it is neither peak"(browser) {
    // Two small tensors come to pin both segments, which the peaks never did at once.
    const body = `sim.free(sim.alloc("200MiB")) sim.free(sim.alloc("300MiB"))
      sim.alloc("110MiB") sim.alloc("120MiB", "second pin")`;
    await openReport(browser, ["run", writeScenario("tight.lua", body)]);
    await assertShows(browser, "headline", "300.00 MiB of headroom");
    await browser.click("#moments button", "least headroom");
    await assertShows(browser, "action", "Allocate 120 MiB: second pin");
  },

  async "a rank that was refused memory doesn't look the safest"(browser) {
    await openTwoRanks(browser);
    await assertShows(browser, "rank", "rank 1: 240 MiB reserved, was refused memory");
    await assertShows(browser, "troubled-ranks", "Rank 1 was refused memory once at step 40");
    await browser.click("#troubled-ranks button");
    await browser.click("#moments button", "refused memory");
    await assertShows(browser, "place", "Step 40,");
    await assertShows(browser, "told", "Allocate 220 MiB", "refused");
  },

  async "after Back, the selector, the scrubber and the data agree"(browser) {
    await openTwoRanks(browser);
    await browser.evaluate('addEventListener("unload", () => {})'); // so that it is loaded anew
    await chooseNextRank(browser);
    await browser.call(() => document.activeElement.blur());
    await browser.press("f");
    fs.writeFileSync(inFolder("other.html"), "<p>Another page</p>");
    await browser.open(inFolder("other.html"));
    const loaded = browser.await("Page.frameStoppedLoading");
    await browser.evaluate("history.back()");
    await loaded;
    await browser.settle();
    const rank = await browser.evaluate('document.getElementById("rank").selectedIndex');
    await assertShows(browser, "figures", `Peak reserved${[390, 240][rank]} MiB`);
    const position = Number(await browser.evaluate('document.getElementById("scrubber").value'));
    assert.equal(position === 0, (await browser.text("action")).startsWith("Before the first"));
    browser.faults = browser.faults.filter((fault) => !fault.includes("unload"));
  },

  async "the keys still go through the events after a rank is chosen"(browser) {
    await openTwoRanks(browser);
    await chooseNextRank(browser);
    await browser.press("f");
    await assertShows(browser, "place", "Step 1, event 0");
    await browser.press("ArrowRight");
    await browser.press("ArrowRight");
    await browser.press("ArrowLeft");
    await assertShows(browser, "place", "Step 1, event 1");
    await assertShows(browser, "figures", "Peak reserved240 MiB");
  },

  async "a long run of many ranks is small, and each rank's steps can be added"(browser) {
    const body = `local inputs = {}
      for rank = 1, 12 do inputs[rank] = rank end
      local batch = sim.part(function(rank) sim.free(sim.alloc(rank * 20 * sim.MiB, "batch")) end)
      sim.steps(100000, function() batch(inputs) end, 1)`;
    await openReport(browser, ["run", writeScenario("long.lua", body, "ranks = 12,")]);
    assert.ok(fs.statSync(inFolder("report.html")).size < 1e6);
    await assertShows(browser, "figures", "Peak reserved240 MiB");
    await assertShows(browser, "overview-note", "4 more ranks");
    await chooseNextRank(browser);
    await assertShows(browser, "figures", "Peak reserved220 MiB");
    await assertShows(browser, "action", "Allocate 220 MiB: batch");
    await typeStep(browser, 54321);
    shell((await browser.texts("#left-out pre"))[0]);
    await browser.open(inFolder("report.html"));
    await assertShows(browser, "place", "Step 54321,");
    await assertShows(browser, "action", "Allocate 220 MiB: batch");
    await assertFitsEveryWidth(browser);
  },
};
