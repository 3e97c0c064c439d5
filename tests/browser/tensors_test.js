// The list of the largest tensors, and the flame graph.
"use strict";
const assert = require("assert").strict;
const {
  assertShows,
  fixture,
  oomsim,
  openReport,
  sizeText,
  writeScenario,
} = require("./reports.js");

const LAYERS = `local function make(size, name, module, category)
    return sim.alloc(size * sim.MiB, { name = name, module = module, category = category }) end
  make(40, "weight", "encoder.0.attn", "parameters")
  make(40, "weight", "encoder.1.attn", "parameters")
  make(20, "gelu", "encoder.0.mlp", "activations")
  sim.free(make(100, "linear", "head", "temporaries"))`;
const SNAPSHOT = ["replay", fixture("snapshots/training.pickle.gz")];

function openLayers(browser) {
  return openReport(browser, ["run", writeScenario("layers.lua", LAYERS)]);
}

function focusedText(browser) {
  return browser.call(() => document.activeElement.textContent.replace(/\u00a0/g, " "));
}

// The lines of the terminal's list, each with the size in front of it if it has one.
function largestInTerminal(words) {
  const [, list] = oomsim(...words).match(/\n[^\n]*[Ll]argest[^\n]*:\n(.*?)\n(\n|$)/s);
  return list.split("\n").map((line) => line.match(/^ *(?:([\d.]+ .iB) {2})?(.*)/).slice(1));
}

module.exports = {
  async "it lists the largest tensors with the terminal's sizes, names and callers"(browser) {
    const tooBig = ["run", "train", "--batch", "16", "--gpu", "t4", "--attention", "eager"];
    for (const words of [tooBig, SNAPSHOT]) {
      await openReport(browser, words);
      const rows = await browser.texts("#largest li");
      const lines = largestInTerminal(words);
      assert.ok(lines.length > 3, `only ${lines}`);
      let row = -1;
      for (const [size, text] of lines) {
        if (size) assert.equal(parseFloat(rows[++row]), parseFloat(size));
        const wanted = size ? text.replace(/ \([^(]*\)$/, "") : text;
        assert.ok(rows[row].includes(wanted), `"${rows[row]}" lacks "${wanted}"`);
      }
    }
  },

  async "the flame graph has what is alive by module, as wide as its bytes"(browser) {
    await openLayers(browser);
    assert.deepEqual(await browser.texts("#flame .box"), [
      "All allocated 200 MiB",
      "encoder.* 100 MiB",
      "attn 80 MiB",
      "2 x weight 80 MiB",
      "mlp 20 MiB",
      "gelu 20 MiB",
      "head 100 MiB",
      "linear 100 MiB",
    ]);
    const [all, mlp] = [await browser.box("#flame"), await browser.box("#flame .box", "mlp")];
    assert.ok(Math.abs(mlp.width - all.width * 0.1) < 1, `${mlp.width} of ${all.width}`);
    assert.ok(Math.abs(mlp.left - all.left - all.width * 0.4) < 1, `it starts at ${mlp.left}`);
  },

  async "it follows the scrubber, and keeps its zoom and its grouping"(browser) {
    await openLayers(browser);
    await browser.click("#groupings button", "Category");
    await browser.click("#flame .box", "parameters");
    const zoomed = await browser.box("#flame .box", "weight");
    assert.equal(zoomed.width, (await browser.box("#flame")).width);
    await browser.focus("#scrubber");
    for (let i = 0; i < 3; i++) await browser.press("ArrowLeft");
    assert.deepEqual(await browser.texts("#flame .box"), [
      "All allocated 40 MiB",
      "parameters 40 MiB",
      "weight in encoder.*.attn 40 MiB",
    ]);
    await browser.press("ArrowLeft");
    await assertShows(browser, "flame", "parameters 0 bytes");
    await browser.press("p");
    await browser.click("#flame .box", "All allocated");
    await assertShows(browser, "flame", "temporaries 100 MiB");
  },

  async "the keyboard moves through it and zooms"(browser) {
    await openLayers(browser);
    await browser.focus("#groupings :last-child");
    for (const [key, wanted] of [
      ["Tab", "All allocated 200 MiB"],
      ["ArrowDown", "encoder.* 100 MiB"],
      ["ArrowDown", "attn 80 MiB"],
      ["ArrowRight", "mlp 20 MiB"],
      ["Enter", "mlp 20 MiB"],
    ]) {
      await browser.press(key);
      assert.equal(await focusedText(browser), wanted);
    }
    await assertShows(browser, "tip", "20 MiB in 1 tensor, 10.0% of what is allocated");
    assert.ok(!(await browser.text("flame")).includes("attn"));
    await browser.press("Escape");
    await assertShows(browser, "flame", "attn 80 MiB");
    await assertShows(browser, "place", "event 4");
  },

  async "a snapshot's flame graph is the tree of calls that --tree gives"(browser) {
    const { breakdown } = await openReport(browser, [...SNAPSHOT, "--tree"]);
    const boxes = await browser.texts("#flame .box");
    const calls = breakdown.tree.filter(
      (node) => node.file && !node.library && node.bytes > breakdown.allocated / 50
    );
    assert.ok(calls.length > 2, `only ${calls.length} calls`);
    for (const { label, bytes } of calls) {
      const withoutFolder = label.slice(label.lastIndexOf("/") + 1);
      assert.ok(boxes.includes(`${withoutFolder} ${sizeText(bytes)}`), `no ${label} in ${boxes}`);
    }
    const groupings = await browser.texts("#groupings button");
    assert.deepEqual(groupings, ["Call stack", "Function", "Category"]);
  },

  async "it counts the tensors that the map joins or that lose their names"(browser) {
    const body = `for i = 1, 45000 do sim.alloc(2048, "name " .. i) end sim.alloc("800MiB")`;
    await openReport(browser, ["run", writeScenario("tiny.lua", body)]);
    await assertShows(browser, "clip-note", "drawn in groups", "smallest tensors as unnamed");
    await assertShows(browser, "flame", `All allocated ${sizeText(45000 * 2048)}`);
  },
};
