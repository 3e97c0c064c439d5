// Reads the run and its ranks, which sim/render/html put into the page. Long lists come as flat
// rows of numbers. Sizes are bytes, and events are counted from the start of a rank's run.
"use strict";

/**
 * @typedef {object} Run
 * @property {string} headline
 * @property {string} caption
 * @property {string} reason
 * @property {string} leak
 * @property {string} closeCall why the verdict may turn round, or ""
 * @property {boolean} isAtRisk it is a close call, leaks or catches OOMs
 * @property {string} message PyTorch's, or ""
 * @property {string[]} notes
 * @property {number} leadingNotes so many of the first belong right under the verdict
 * @property {number} capacity
 * @property {boolean} isCapacityAssumed
 * @property {number} usable
 * @property {number} steps
 * @property {number} rankCount
 * @property {boolean} isSnapshot
 * @property {[number, number]} [chosenSteps] the first and the last of --show-steps
 * @property {number} longestChosenStep how many events of such a step a report can hold
 * @property {string} command as it was typed
 * @property {string} rerun the same without the flags that choose what is shown or written
 * @property {string} afterRerun its words from "--" on
 * @property {string} adviseCommand writes this report again with remedies; or ""
 * @property {string} path of this file, quoted for a shell
 * @property {{label: string, colour: string}[]} categories
 * @property {string[]} actions a sentence with blanks for each kind of event
 * @property {string[]} decisions the same for each of the allocator's decisions
 * @property {Rank[]} ranks
 * @property {number} otherRanks how many are left out
 * @property {StepPeaks} [otherHistory] the highest among those
 * @property {Advice} [advice]
 *
 * @typedef {object} Rank
 * @property {string} name
 * @property {number} number as --show-rank takes it
 * @property {number} allocated at its peak
 * @property {number} reserved at its peak
 * @property {number} inUse the peak of the reserved memory that couldn't be released
 * @property {number} retries
 * @property {number} caught how many OOMs it caught
 * @property {number} events
 * @property {number} eventsBeforeTrace these only stand for what a snapshot begins with
 * @property {boolean} nearCeiling
 * @property {boolean} hasLines whether its tensors have source lines
 * @property {any} [timeline] for readTimeline
 * @property {StepPeaks} [history]
 * @property {Bookmark[]} bookmarks in the order of time
 * @property {ClipEntry[]} clips in the order of time
 * @property {TensorGroup[]} largest at the OOM, or else at the peak
 * @property {TensorGroup[]} pins
 * @property {TensorGroup[]} leftBehind
 * @property {Oom} [oom]
 *
 * @typedef {{step: number, event: number}} Instant
 * @typedef {{step: number, event?: number}} Place without an event, the step's fullest one
 * @typedef {"start" | "origin" | "jump" | "mostReserved" | "retry" | "leastHeadroom" |
 *   "chosenPeak" | "peak" | "caught" | "oom"} BookmarkKind
 * @typedef {Instant & {kinds: BookmarkKind[], growth: number, phase: string | null}} Bookmark
 *   the most telling kind is the first
 * @typedef {{site: string, bytes: number, count: number, category: number, firstStep: number,
 *   lastStep: number, name?: string, callers?: string}} TensorGroup
 * @typedef {Instant & {size: number, tensor: number, left: number, stranded: number,
 *   holeCount: number, isFromHoles: boolean, origins: Origin[], originCaveat: string}} Oom
 * @typedef {Instant & {stranded: number, segments: string}} Origin
 * @typedef {{spans: number[], width: number, steps: number, note: string}} StepPeaks
 * @typedef {{allocated: number, reserved: number, byCategory: number[]}} Totals
 * @typedef {Instant & Totals & {position: number}} Sample
 * @typedef {{points: Sample[], steps: (Instant & {position: number})[], stairs: boolean,
 *   length: number, note: string}} Timeline a step's event is the one before its first
 */

/** @param {string} id */
function readJson(id) {
  const script = document.getElementById(id);
  return JSON.parse((script && script.textContent) || "");
}

/** @type {Run} */
const run = readJson("run");

/**
 * @template T
 * @param {T[]} flat
 * @param {number} width
 */
function rowsOf(flat, width) {
  return Array.from({ length: flat.length / width }, (_, i) =>
    flat.slice(i * width, (i + 1) * width)
  );
}

/**
 * @template T
 * @param {T[]} list one that isn't empty
 * @param {(item: T) => number} measure
 * @returns {T} the first of the greatest
 */
function greatestOf(list, measure) {
  return list.reduce((best, item) => (measure(item) > measure(best) ? item : best));
}

/**
 * @param {number[]} row
 * @returns {Sample}
 */
function readSample([position, step, event, allocated, reserved, ...byCategory]) {
  return { position, step, event, allocated, reserved, byCategory };
}

/**
 * @param {any} raw
 * @returns {Timeline}
 */
function readTimeline(raw) {
  const points = rowsOf(raw.points, 5 + run.categories.length).map(readSample);
  const steps = rowsOf(raw.steps, 3).map(([step, position, event]) => ({ step, position, event }));
  const length = points.length ? points[points.length - 1].position : 0;
  return { points, steps, length, stairs: raw.stairs, note: raw.note };
}

/**
 * A snapshot without a trace has one state, and no time.
 * @param {Rank} rank
 */
function isTimeless(rank) {
  return rank.events === rank.eventsBeforeTrace;
}
