// What the tests share: running oomsim in a scratch folder, and using the report that it writes.
"use strict";
const assert = require("assert").strict;
const { spawnSync } = require("child_process");
const fs = require("fs");
const os = require("os");
const path = require("path");

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "oomsim-report-"));
fs.symlinkSync(path.resolve(process.argv[2]), path.join(folder, "oomsim"));

const FIRST_ROW = 36; // pixels from the top of the map
// It fails at step 26, on segments that the long batch of step 10 made. `make demo` runs this job.
const DELAYED = ["run", "lessons/06-lengths"];

function spawn(program, words) {
  const env = { ...process.env, PATH: `${folder}:${process.env.PATH}` };
  const settings = { cwd: folder, env, encoding: "utf8", maxBuffer: Infinity };
  const ran = spawnSync(program, words, settings);
  assert.ok(ran.status <= 1, ran.stderr);
  return ran;
}

function oomsim(...words) {
  return spawn("oomsim", words).stdout;
}

function shell(command) {
  return spawn("sh", ["-c", command]);
}

function fixture(name) {
  return path.join(__dirname, "../fixtures", name);
}

function inFolder(name) {
  return path.join(folder, name);
}

function writeScenario(name, body, more = "") {
  const opening = 'local sim = require("sim")\nreturn { defaults = { capacity = "800MiB" },';
  fs.writeFileSync(inFolder(name), `${opening} ${more} run = function() ${body} end }`);
  return name;
}

async function openReport(browser, words, name = "report.html") {
  const result = JSON.parse(oomsim(...words, "--html", name, "--json"));
  await browser.open(inFolder(name));
  return result;
}

async function assertShows(browser, id, ...wanted) {
  const text = await browser.text(id);
  for (const part of wanted) assert.ok(text.includes(part), `#${id} lacks "${part}": ${text}`);
}

async function assertFitsEveryWidth(browser) {
  for (const width of [320, 800, 1600]) {
    await browser.resize(width);
    const excess = "document.documentElement.scrollWidth - document.documentElement.clientWidth";
    assert.ok((await browser.evaluate(excess)) <= 0, `it overflows ${width} pixels`);
  }
}

// Clicks the lowest chart of the run above a step's label, or so many pixels to its right.
async function clickStep(browser, step, pixels = 0) {
  const { x, y, width } = await browser.call((wanted) => {
    const labels = [...document.querySelectorAll("#overview text[text-anchor=middle]")];
    const label = labels.findLast(({ textContent }) => textContent === wanted);
    label.scrollIntoView({ block: "center" });
    return label.getBoundingClientRect().toJSON();
  }, String(step));
  await browser.pointAt(x + width / 2 + pixels, y - 100, true);
}

async function typeStep(browser, step) {
  await browser.call(() => document.getElementById("step").select());
  await browser.focus("#step");
  await browser.send("Input.insertText", { text: String(step) });
  await browser.press("Enter");
}

// As the terminal gives a size that isn't exact. No size here lies halfway.
function sizeText(bytes) {
  const [unit, name] = bytes >= 2 ** 30 ? [2 ** 30, "GiB"] : [2 ** 20, "MiB"];
  return `${bytes % (unit / 4) ? (bytes / unit).toFixed(2) : bytes / unit} ${name}`;
}

module.exports = {
  DELAYED,
  FIRST_ROW,
  assertFitsEveryWidth,
  assertShows,
  clickStep,
  fixture,
  folder,
  inFolder,
  oomsim,
  openReport,
  shell,
  sizeText,
  typeStep,
  writeScenario,
};
