// The page as a whole: its themes, its axes, a frame around it, and its Copy buttons.
"use strict";
const assert = require("assert").strict;
const fs = require("fs");
const {
  DELAYED,
  assertShows,
  fixture,
  inFolder,
  oomsim,
  openReport,
  writeScenario,
} = require("./reports.js");

const PINNING = ["run", "lessons/05-pinning"];

// The mean of the channels, from 0 to 255.
async function brightnessOf(browser, selector, property) {
  const read = (wanted, name) => getComputedStyle(document.querySelector(wanted))[name];
  const channels = (await browser.call(read, selector, property)).match(/[\d.]+/g);
  return channels.slice(0, 3).reduce((sum, channel) => sum + channel / 3, 0);
}

// Pastes into a field, as a page of a file may not read the clipboard itself.
async function pasted(browser) {
  await browser.call(() => document.body.appendChild(document.createElement("textarea")).focus());
  await browser.send("Input.dispatchKeyEvent", { type: "keyDown", commands: ["paste"] });
  return browser.call(() => document.activeElement.value);
}

module.exports = {
  async "a snapshot's assumed capacity isn't given as the GPU's"(browser) {
    oomsim("run", "train", "--seq", "64", "--snapshot", "fits.pickle");
    const told = async (...words) => {
      await openReport(browser, ["replay", "fits.pickle", ...words]);
      return (await browser.texts("#figures, #overview, #moments")).join(" ");
    };
    assert.doesNotMatch(await told(), /capacity|usable|headroom/i);
    assert.match(await told("--capacity", "5GiB"), /GPU's capacity5 GiB.*usable.*least headroom/);
  },

  async "no label of an axis is cut off"(browser) {
    const huge = writeScenario("huge.lua", 'sim.alloc("11000GiB")');
    for (const [words, wanted] of [
      [["replay", fixture("snapshots/oom.pickle.gz")], "1500 MiB"],
      [["run", huge, "--capacity", "12000GiB"], "10000 GiB"],
    ]) {
      await openReport(browser, words);
      assert.ok((await browser.texts("#overview text")).includes(wanted), wanted);
      const cut = await browser.call(() =>
        [...document.querySelectorAll(".chart text")]
          .filter((label) => label.getBBox().x < -0.5)
          .map((label) => label.textContent)
      );
      assert.deepEqual(cut, []);
    }
  },

  async "a report in a hidden frame is whole once the frame is shown"(browser) {
    await openReport(browser, DELAYED);
    const frame = '<iframe style="display: none; width: 1000px; height: 800px"></iframe>';
    fs.writeFileSync(inFolder("frame.html"), frame);
    await browser.open(inFolder("frame.html"));
    const shown = await browser.call(async (page) => {
      const iframe = document.querySelector("iframe");
      await new Promise((resolve) => Object.assign(iframe, { onload: resolve, srcdoc: page }));
      iframe.style.display = "block";
      for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame);
      const widths = ["#overview svg", "#strip svg", "#map"].map(
        (selector) => iframe.contentDocument.querySelector(selector).clientWidth
      );
      return { widths, place: iframe.contentDocument.getElementById("place").textContent };
    }, fs.readFileSync(inFolder("report.html"), "utf8"));
    assert.ok(Math.min(...shown.widths) > 500, `the pictures are ${shown.widths} wide`);
    assert.match(shown.place, /^Step 26,/);
  },

  async "it follows the system's dark theme, also when that changes"(browser) {
    const body = 'sim.alloc("300MiB", { name = "weight", category = "parameters" })';
    await openReport(browser, ["run", writeScenario("weight.lua", body)]);
    const parameters = () => brightnessOf(browser, "#overview path[fill]", "fill");
    assert.equal(await brightnessOf(browser, "body", "backgroundColor"), 255);
    const onWhite = await parameters();
    await browser.setTheme("dark");
    assert.ok((await brightnessOf(browser, "body", "backgroundColor")) < 40);
    assert.ok((await brightnessOf(browser, "body", "color")) > 200);
    assert.ok((await parameters()) > onWhite + 30, "the darkest category stays dark");
  },

  async "a Copy button copies the command"(browser) {
    await openReport(browser, PINNING, "it's.html");
    await browser.click("#command button", "Copy");
    await assertShows(browser, "command", "Copied");
    const command = "oomsim run lessons/05-pinning --html 'it'\\''s.html' --json";
    assert.equal(await pasted(browser), command);
  },

  async "it copies a remedy too, even where the page has no clipboard of its own"(browser) {
    await openReport(browser, ["advise", fixture("snapshots/oom.pickle.gz")]);
    await browser.call(() => Object.defineProperty(navigator, "clipboard", { value: undefined }));
    await browser.click(".remedy button", "Copy");
    assert.equal(await pasted(browser), "export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True");
  },
};
