// The report that `advise --html` writes.
"use strict";
const assert = require("assert").strict;
const {
  assertFitsEveryWidth,
  assertShows,
  fixture,
  inFolder,
  openReport,
  shell,
  sizeText,
} = require("./reports.js");

const OOM_SNAPSHOT = fixture("snapshots/oom.pickle.gz");

module.exports = {
  async "it has each remedy with its cost, its headroom and its line to paste"(browser) {
    const words = ["advise", "train", "--batch", "8", "--gpu", "t4", "--steps", "1"];
    const advice = await openReport(browser, [...words, "--attention", "eager", "--seq", "1024"]);
    await assertShows(browser, "headline", "Out of memory");
    await browser.click("#more-remedies-title");
    const cards = await browser.texts(".remedy");
    const remedies = [...advice.remedies, ...advice.hardware];
    assert.ok(remedies.length > 4, `only ${remedies.length} remedies`);
    assert.equal(cards.length, remedies.length);
    remedies.forEach(({ title, cost, headroom, paste, changes_learning: changes }, i) => {
      for (const part of [title, cost, headroom, paste.join("\n")])
        assert.ok(cards[i].includes(part), `"${cards[i]}" lacks "${part}"`);
      assert.equal(cards[i].includes("changes what the model learns"), changes, title);
    });
    await assertFitsEveryWidth(browser);
  },

  async "a snapshot's remedies say that they only get past its OOM"(browser) {
    await openReport(browser, ["advise", OOM_SNAPSHOT]);
    await assertShows(browser, "advice", "expandable_segments:True", "may still fail later");
  },

  async "for a snapshot that no setting saves, it has the lines that hold most"(browser) {
    const words = ["advise", fixture("snapshots/training.pickle.gz"), "--capacity", "400MiB"];
    const { holders, remedies } = await openReport(browser, words);
    assert.deepEqual(remedies, []);
    await assertShows(browser, "advice", "No remedy makes it fit on this GPU.");
    const rows = await browser.texts("#holders li");
    assert.ok(holders.length > 1 && rows.length === holders.length, rows.join());
    holders.forEach(({ label }, i) => assert.ok(rows[i].includes(label), rows[i]));
    assert.ok(rows[0].startsWith(sizeText(holders[0].bytes)), rows[0]);
  },

  async "a failed run's report gives the command that adds the remedies"(browser) {
    await openReport(browser, ["replay", OOM_SNAPSHOT, "--top", "3"]);
    assert.equal(await browser.text("advice"), "");
    await browser.click("#advise-box summary");
    shell((await browser.texts("#advise-box pre"))[0]);
    await browser.open(inFolder("report.html"));
    await assertShows(browser, "advice", "expandable_segments:True");
    assert.equal(await browser.text("advise-box"), "");
  },
};
