// The verdict, and going from event to event.
"use strict";
const assert = require("assert").strict;
const {
  FIRST_ROW,
  assertFitsEveryWidth,
  assertShows,
  oomsim,
  openReport,
  writeScenario,
} = require("./reports.js");

module.exports = {
  async "opens on the OOM, with the request, the hole and its pin"(browser) {
    const { oom } = await openReport(browser, ["run", "lessons/05-pinning"]);
    await assertShows(browser, "headline", "Out of memory", "fragmentation");
    await browser.click("#message-box summary");
    await assertShows(browser, "message", oom.message);
    const pin = "shares a segment with metric (2 MiB, step 1)";
    await assertShows(browser, "oom-bars", "500 MiB", "398 MiB", `too small; ${pin}`);
    await assertShows(browser, "action", "Try to allocate 500 MiB: longer");
    await assertShows(browser, "command", "oomsim run lessons/05-pinning --html report.html");
    await browser.point("#map", 0.5, FIRST_ROW);
    await assertShows(browser, "tip", "398 MiB free", pin);
    await assertFitsEveryWidth(browser);
  },

  async "keys, buttons and the strip move through the events"(browser) {
    await openReport(browser, ["run", "lessons/05-pinning"]);
    await browser.press("ArrowLeft");
    await assertShows(browser, "told", "Allocate 2 MiB: metric", "398 MiB stays free");
    await browser.press(",");
    await assertShows(browser, "told", "Allocate 400 MiB: logits", "New segment of 400 MiB");
    await browser.click("#forward");
    await assertShows(browser, "action", "Free 400 MiB: logits");
    await browser.press("ArrowLeft", true);
    await assertShows(browser, "place", "event 0");
    await browser.point("#strip", 0.76, 40, true);
    await assertShows(browser, "place", "event 3");
    await browser.click("button.hole");
    await assertShows(browser, "place", "event 4");
    await browser.press("p");
    await assertShows(browser, "map-key", "Allocated400 MiB");
  },

  async "it words every event as --narrate does"(browser) {
    const words = ["run", "lessons/08-streams"];
    const told = oomsim(...words, "--narrate", "all")
      .split("\n\n")
      .filter((part) => /^\d+\. /.test(part));
    assert.equal(told.length, 9);
    await openReport(browser, words);
    await browser.press("f");
    for (const event of told) {
      const wordsColumn = event
        .split("\n")
        .map((line) => line.slice(0, 54))
        .join("");
      await browser.press("ArrowRight");
      const shown = (await browser.text("told")).replace(/\s/g, "");
      assert.equal(shown, wordsColumn.replace(/^\d+\./, "").replace(/\s/g, ""));
    }
  },

  async "a long step's peak has its phase, though the phase ends far later"(browser) {
    const churn = 'for _ = 1, 25000 do sim.free(sim.alloc("2MiB")) end';
    const body = `${churn} sim.end_phase("forward") sim.free(sim.alloc("300MiB", "widest"))
      ${churn} sim.end_phase("backward")`;
    await openReport(browser, ["run", writeScenario("phases.lua", body)]);
    await assertShows(browser, "place", "Step 1, backward, event 50002");
    await browser.press("f");
    await assertShows(browser, "place", "Step 1, forward, event 0");
  },

  async "a long phase that ends in the OOM has its name from its start on"(browser) {
    const body = `for _ = 1, 25000 do sim.free(sim.alloc("2MiB")) end
      sim.alloc("900MiB") sim.end_phase("forward")`;
    await openReport(browser, ["run", writeScenario("failing.lua", body)]);
    await browser.press("f");
    await assertShows(browser, "place", "Step 1, forward, event 0");
  },

  async "a size that lies halfway is rounded as in the terminal"(browser) {
    for (const [eighths, wanted] of [
      [1, "25.12 MiB"],
      [3, "25.38 MiB"],
      [5, "25.62 MiB"],
      [7, "25.88 MiB"],
    ]) {
      const words = ["run", writeScenario("half.lua", `sim.alloc(${200 + eighths} << 17)`)];
      assert.ok(oomsim(...words, "--narrate", "all").includes(`Allocate ${wanted}`));
      await openReport(browser, words);
      await assertShows(browser, "action", `Allocate ${wanted}`);
    }
  },

  async "hostile names and file names stay text"(browser) {
    const name = "</script><img src=x onerror=alert(1)><!-- \"'`${alert(2)}` {size}\n$& 注意 عربي";
    const body = `local name = [==[${name}]==]
      sim.alloc("500MiB", { name = name, module = name })
      sim.note(name) sim.end_phase(name)
      sim.alloc("500MiB", name .. ("W"):rep(500))`;
    const file = "<img src=x onerror=alert(3)>'\"`.lua";
    await openReport(browser, ["run", writeScenario(file, body)], "<script>alert(4) #?.html");
    await assertShows(browser, "caption", file);
    await assertShows(browser, "notes", name);
    await assertShows(browser, "command", "--html '<script>alert(4) #?.html'");
    await browser.press("p");
    await assertShows(browser, "action", `${name} in ${name}`);
    await browser.point("#map", 0.5, FIRST_ROW);
    await assertShows(browser, "tip", name);
    await assertShows(browser, "flame", name);
    await assertShows(browser, "largest", "<img src=x onerror=alert(1)>");
    assert.equal(await browser.evaluate('document.querySelectorAll("img").length'), 0);
    await browser.press("o");
    await assertFitsEveryWidth(browser);
  },

  async "a run without events has a page too"(browser) {
    await openReport(browser, ["run", writeScenario("empty.lua", "")]);
    await assertShows(browser, "headline", "Fits");
    await assertShows(browser, "figures", "Peak allocated0 bytes");
  },
};
