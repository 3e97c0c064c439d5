// The map of segments and blocks.
"use strict";
const assert = require("assert").strict;
const fs = require("fs");
const {
  DELAYED,
  FIRST_ROW,
  assertShows,
  fixture,
  inFolder,
  oomsim,
  openReport,
  writeScenario,
} = require("./reports.js");

// For each position of each clip of the first rank: how far the bytes that the map and the flame
// graph would draw are from the totals that the allocator counted.
const DRAWING_ERRORS = `run.ranks[0].clips.flatMap((entry) => {
  const clip = readClip(run.ranks[0], entry), { pools } = planMap(clip, 800);
  return clip.states.map((state, index) => {
    const placed = pools.flatMap((pool) => placeSegments(pool, clip, index));
    const blocks = placed.flatMap((each) => each.stretches);
    const sum = (list) => list.reduce((bytes, { size }) => bytes + size, 0);
    const allocated = sum(blocks.filter(({ usedBlock }) => usedBlock && usedBlock.freed > index));
    const boxes = placed.flatMap((each) => each.boxes);
    const overlaps = boxes.slice(1).filter(
      (box, i) => box.y === boxes[i].y && box.x < boxes[i].x + boxes[i].width - 0.01
    );
    return Math.abs(sum(blocks) - state.reserved) + Math.abs(allocated - state.allocated) +
      Math.abs(growTree(aliveAt(clip, index), "module")(null).bytes - state.allocated) +
      overlaps.length;
  });
})`;

// Runs in the page. From then on `labels` has what the map last wrote, with the contrast of each
// label to the pixel that it was written on.
function watchLabels() {
  const context = document.getElementById("map").getContext("2d");
  const { fillText, scale } = context;
  const page = getComputedStyle(document.body).backgroundColor.match(/\d+/g).map(Number);
  const over = (top, alpha, under) => under.map((below, i) => below + (top[i] - below) * alpha);
  const luminance = (channels) =>
    [0.2126, 0.7152, 0.0722].reduce(
      (sum, weight, i) => sum + weight * ((channels[i] / 255 + 0.055) / 1.055) ** 2.4,
      0.05
    );
  context.scale = (...values) => {
    window.labels = [];
    scale.apply(context, values);
  };
  context.fillText = (text, x, y, ...rest) => {
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(context.canvas, Math.ceil(x) + 1, Math.round(y), 1, 1, 0, 0, 1, 1);
    const pixel = copy.getImageData(0, 0, 1, 1).data;
    const behind = over(pixel, pixel[3] / 255, page);
    const ink = context.fillStyle.match(/\w\w/g).map((digits) => parseInt(digits, 16));
    const ratio = luminance(over(ink, context.globalAlpha, behind)) / luminance(behind);
    window.labels.push({ text, x, y, contrast: Math.max(ratio, 1 / ratio) });
    fillText.call(context, text, x, y, ...rest);
  };
}

async function labelOnMap(browser, start) {
  const labels = await browser.evaluate("labels");
  const { x, y } = labels.find(({ text }) => text.startsWith(start));
  return { x, y };
}

// A snapshot of a job that has one tensor of 30 MiB, and then makes and frees others.
function writeSnapshot(entries) {
  const body = `sim.alloc("30MiB", "table") for _ = 1, 9 do sim.free(sim.alloc("2MiB")) end`;
  const name = writeScenario("table.lua", body);
  oomsim("run", name, "--snapshot", "table.pickle", "--max-entries", String(entries));
  return "table.pickle";
}

// The same tensor, as pickle's protocol 2 has a snapshot that was taken with the history off.
function writeSnapshotWithoutTrace() {
  const whole = (number) => [0x4a, ...new Uint8Array(new Int32Array([number]).buffer)];
  const pickled = (value) => {
    if (typeof value === "number") return whole(value);
    if (typeof value === "string")
      return [0x58, ...whole(value.length).slice(1), ...Buffer.from(value)];
    if (Array.isArray(value)) return [0x5d, 0x28, ...value.flatMap(pickled), 0x65];
    return [0x7d, 0x28, ...Object.entries(value).flat().flatMap(pickled), 0x75];
  };
  const [address, size] = [1 << 30, 30 << 20];
  const block = { address, size, requested_size: size, state: "active_allocated", frames: [] };
  const segment = { device: 0, address, total_size: size, stream: 0, segment_type: "large" };
  const snapshot = { segments: [{ ...segment, blocks: [block] }], device_traces: [[]] };
  fs.writeFileSync(inFolder("still.pickle"), Buffer.from([0x80, 2, ...pickled(snapshot), 0x2e]));
  return "still.pickle";
}

module.exports = {
  async "a block gives its tensor, module, size and age"(browser) {
    const body = `sim.alloc("30MiB", { name = "table", module = "wte", category = "parameters" })
      sim.steps(3, function(step) sim.free(sim.alloc(step * sim.MiB * 10)) end)`;
    await openReport(browser, ["run", writeScenario("age.lua", body)]);
    await browser.point("#map", 0.5, FIRST_ROW);
    await assertShows(browser, "tip", "table", "wte", "30 MiB; parameters", "5 events and 2 steps");
    await assertShows(browser, "tip", "segment of 30 MiB on stream 0, made in step 1");
  },

  async "a block that is older than a snapshot's trace has no age"(browser) {
    for (const snapshot of [writeSnapshotWithoutTrace(), writeSnapshot(6)]) {
      await openReport(browser, ["replay", snapshot]);
      await browser.point("#map", 0.5, FIRST_ROW);
      await assertShows(browser, "tip", "30 MiB");
      assert.doesNotMatch(await browser.text("tip"), /Age|step/);
    }
    await assertShows(browser, "tip", "Made before the snapshot's trace begins");
    await openReport(browser, ["replay", writeSnapshot(1000)]);
    await browser.point("#map", 0.5, FIRST_ROW);
    await assertShows(browser, "tip", "table", "Age: ");
  },

  async "the map and the flame graph add up to the allocator's totals at every event"(browser) {
    for (const name of ["streams", "expandable-streams", "garbage-max-split"]) {
      await openReport(browser, ["replay", fixture(`allocator/${name}.jsonl.gz`), "--check"]);
      const errors = await browser.evaluate(DRAWING_ERRORS);
      assert.ok(errors.length > 500, `${name} has only ${errors.length} states`);
      assert.equal(errors.findIndex(Boolean), -1, name);
    }
  },

  async "a segment stays where it is while others come and go"(browser) {
    const body = `local first = sim.alloc("100MiB", "first") sim.alloc("60MiB", "second")
      sim.alloc("1MiB", "small") sim.free(first) sim.empty_cache()
      for _ = 1, 3 do sim.alloc("100MiB") end`;
    const name = writeScenario("release.lua", body);
    for (const settings of ["expandable_segments:False", "expandable_segments:True"]) {
      await openReport(browser, ["run", name, "--alloc-conf", settings]);
      await browser.call(watchLabels);
      await browser.press("f");
      for (let i = 0; i < 3; i++) await browser.press("ArrowRight");
      const before = [await labelOnMap(browser, "second"), await labelOnMap(browser, "small")];
      for (let event = 4; event <= 8; event++) {
        await browser.press("ArrowRight");
        await assertShows(browser, "place", `event ${event}`);
        const now = [await labelOnMap(browser, "second"), await labelOnMap(browser, "small")];
        assert.deepEqual(now, before, `at event ${event} with ${settings}`);
      }
    }
  },

  async "every label has a contrast of 4.5 to 1, also on faded segments"(browser) {
    for (const theme of ["light", "dark"]) {
      await browser.setTheme(theme);
      await openReport(browser, DELAYED);
      await browser.call(watchLabels);
      for (const key of ["p", "o"]) {
        await browser.press(key);
        const labels = await browser.evaluate("labels");
        assert.ok(labels.length > 50, `only ${labels.length} labels`);
        const faint = labels.filter(({ contrast }) => contrast < 4.5);
        assert.deepEqual(faint.slice(0, 3), [], theme);
      }
    }
  },

  async "the keyboard goes from block to block and tells of each"(browser) {
    const body = `sim.alloc("4MiB", "left") sim.alloc("6MiB", "right") sim.alloc("30MiB", "alone")`;
    await openReport(browser, ["run", writeScenario("blocks.lua", body)]);
    const place = await browser.text("place");
    await browser.focus("#scrubber");
    for (let i = 0; i < 9 && (await browser.evaluate("document.activeElement.id")) !== "map"; i++)
      await browser.press("Tab");
    await assertShows(browser, "tip", "left", "4 MiB");
    for (const [key, wanted] of [
      ["ArrowRight", "right"],
      ["ArrowRight", "10 MiB free"],
      ["ArrowDown", "alone"],
      ["ArrowUp", "left"],
    ]) {
      await browser.press(key);
      await assertShows(browser, "tip", wanted);
    }
    assert.equal(await browser.text("place"), place);
    await browser.press("Escape");
    await browser.press("ArrowLeft");
    await assertShows(browser, "action", "Allocate 6 MiB: right");
  },

  async "a chosen hole comes into view, on a phone and under the scrubber"(browser) {
    await openReport(browser, DELAYED);
    for (const [width, height] of [
      [375, 553],
      [1280, 720],
    ]) {
      await browser.open(inFolder("report.html"), width, height);
      await browser.call(watchLabels);
      await browser.click("button.hole");
      const [map, label] = [await browser.box("#map"), await labelOnMap(browser, "1: ")];
      const [x, y] = [map.left + label.x, map.top + label.y];
      assert.ok(y > 0 && y < height, `the hole is ${y} pixels down`);
      assert.equal(await browser.evaluate(`document.elementFromPoint(${x}, ${y}).id`), "map");
    }
  },
};
