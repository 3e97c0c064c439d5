// Figures and sentences, as the command line words them.
"use strict";

const KIB = 1024;
const MIB = 1024 * KIB;
const GIB = 1024 * MIB;

/**
 * As C's printf does, it rounds an exact half to the even digit. toFixed would round that up.
 * @param {number} value
 */
function twoDecimals(value) {
  const isHalfway = (value * 8) % 2 === 1;
  return (isHalfway ? (2 * Math.round(value * 50)) / 100 : value).toFixed(2);
}

/**
 * As label_size in sim/render/label.c: an exact size has no trailing zeros.
 * @param {number} bytes
 */
function sizeText(bytes) {
  if (bytes < KIB) return `${bytes} bytes`;
  const [unit, name] = bytes >= GIB ? [GIB, "GiB"] : bytes >= MIB ? [MIB, "MiB"] : [KIB, "KiB"];
  return `${bytes % (unit / 4) ? twoDecimals(bytes / unit) : bytes / unit}\u00a0${name}`;
}

/**
 * Keeps each size in one of the program's own sentences on one line with its unit.
 * @param {string} sentence
 */
function unbroken(sentence) {
  return sentence.replace(/(\d) ([KMG]iB)/g, "$1\u00a0$2");
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} count */
function timesText(count) {
  return ["once", "twice"][count - 1] || `${count} times`;
}

/** @param {string[]} items */
function listText(items) {
  if (items.length < 2) return items.join("");
  return `${items.slice(0, -1).join(", ")} and ${items[items.length - 1]}`;
}

/**
 * As in "steps 1, 6 and 9 to 26".
 * @param {number[]} steps in order, and each once
 */
function stepsText(steps) {
  /** @type {number[][]} */
  const ranges = [];
  for (const step of steps) {
    const latest = ranges[ranges.length - 1];
    if (latest && latest[1] === step - 1) latest[1] = step;
    else ranges.push([step, step]);
  }
  const items = ranges.flatMap(([first, last]) =>
    last > first + 1 ? [`${first} to ${last}`] : [...new Set([first, last])].map(String)
  );
  return `${steps.length === 1 ? "step" : "steps"} ${listText(items)}`;
}

/** @param {string} text */
function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** As sim/render/phase_words.c explains the phases whose names don't speak for themselves. */
const PHASE_WORDS = new Map([
  ["model", "moving the model to the GPU"],
  ["parallel", "setting up distributed training"],
  ["eval", "evaluation"],
  ["generate", "generation"],
]);

/** @param {Phase} phase */
function phaseText({ name }) {
  return PHASE_WORDS.get(name) || name;
}

/** @param {Tensor} tensor */
function siteText({ op, module }) {
  return op && module ? `${op} in ${module}` : op || module || "an unnamed tensor";
}

/**
 * Fills in a sentence's {blanks} in one pass, so that a name may hold braces.
 * @param {string} sentence
 * @param {Record<string, string | number>} values
 */
function filled(sentence, values) {
  return sentence.replace(/\{(.+?)\}/g, (_, blank) => String(values[blank]));
}

/** @param {ClipState} state */
function actionText({ action, tensor, size, stream }) {
  if (!tensor) return "Before the first event shown";
  const values = { size: sizeText(size), name: siteText(tensor), phase: tensor.op, stream };
  const place = action <= ACTION.fail && stream ? `, on stream ${stream}` : "";
  return filled(run.actions[action], values) + place;
}

/** @param {number[]} reason */
function reasonText([kind, first, second]) {
  const values = { 1: sizeText(first), 2: sizeText(second), "#1": first, "#2": second };
  return filled(run.decisions[kind], values);
}
