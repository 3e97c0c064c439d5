// Reads a clip, which is a run of events within one step; see sim/render/html/clip_json.c. Its
// position 0 is the state before the first event, and position n the state after the nth.
"use strict";

/**
 * @typedef {{id: string, step: number, event: number, length: number, isCutAtStart: boolean,
 *   isCutAtEnd: boolean}} ClipEntry its event is the one before its first
 * @typedef {{address: number, size: number, stream: number, small: boolean, step: number,
 *   born: number, gone: number}} Segment its step is 0 where that isn't known
 * @typedef {{address: number, size: number, requested: number, tensor: Tensor, step: number,
 *   count: number, born: number, freed: number, gone: number}} UsedBlock
 * @typedef {Totals & {action: number, tensor: Tensor | null, size: number, stream: number,
 *   decisions: number[][]}} ClipState
 * @typedef {{address: number, size: number, segment: number, pin: number, fault: string,
 *   pinnedBy: string}} Hole
 * @typedef {{tensor: Tensor, bytes: number, count: number}} Holding
 * @typedef {{name: string, first: number, last: number}} Phase
 *
 * @typedef {object} ClipContents
 * @property {Segment[]} segments the oldest first
 * @property {UsedBlock[]} usedBlocks the blocks that aren't free, in the order of addresses
 * @property {Holding[]} unchanging what is alive throughout, even where the map leaves it out
 * @property {ClipState[]} states
 * @property {Phase[]} phases
 * @property {{position: number, holes: Hole[]}[]} failures
 * @property {string} note
 *
 * @typedef {ClipEntry & ClipContents} Clip
 */

/** Members of Action in sim/engine/observe/event_record.h. */
const ACTION = { allocate: 0, fail: 1, free: 2, endPhase: 6 };

/**
 * @param {any} raw
 * @returns {Segment[]}
 */
function readSegments(raw) {
  let address = 0;
  return rowsOf(raw.segments, 7).map(([distance, size, stream, small, step, born, gone]) => {
    address += distance;
    return { address, size, stream, small: small > 0, step, born, gone: gone || Infinity };
  });
}

/**
 * @param {any} raw
 * @param {number} step of the clip
 * @returns {UsedBlock[]}
 */
function readUsedBlocks(raw, step) {
  let address = 0;
  return rowsOf(raw.usedBlocks, 9).map((row) => {
    const [distance, size, padding, tensor, stepsAgo, count, born, freed, gone] = row;
    address += distance;
    const life = { step: step - stepsAgo, born, freed: freed || Infinity, gone: gone || Infinity };
    const requested = size - padding;
    return { address, size, requested, tensor: tables.tensors[tensor], count, ...life };
  });
}

/**
 * A state's totals come as the change from the state before.
 * @param {any} raw
 * @returns {ClipState[]}
 */
function readStates(raw) {
  let [allocated, reserved, ...byCategory] = /** @type {number[]} */ (raw.opening);
  const nothing = { action: -1, tensor: null, size: 0, stream: 0, decisions: [] };
  /** @type {ClipState[]} */
  const states = [{ ...nothing, allocated, reserved, byCategory }];
  for (const [action, kind, size, stream, list, more, taken] of rowsOf(raw.states, 7)) {
    const [tensor, decisions] = [tables.tensors[kind], tables.decisions[list]];
    allocated += more;
    reserved += taken;
    byCategory = byCategory.map((bytes, i) => (i === tensor.category ? bytes + more : bytes));
    states.push({ action, tensor, size, stream, decisions, allocated, reserved, byCategory });
  }
  return states;
}

/**
 * An event of its own ends each phase, except one in which a request fails. That one lasts until
 * the failed batch is freed.
 * @param {Rank} rank
 * @param {ClipEntry} entry
 * @param {ClipState[]} states
 * @param {string} lastPhase the one that goes on after the clip
 */
function findPhases(rank, entry, states, lastPhase) {
  /** @type {Phase[]} */
  const phases = [];
  let first = 0;
  for (let last = 1; last < states.length; last++) {
    const { action, tensor } = states[last];
    const event = entry.event + last;
    const oom = action === ACTION.fail && rank.bookmarks.find((each) => each.event === event);
    while (oom && states[last + 1] && states[last + 1].action === ACTION.free) last++;
    if (!oom && action !== ACTION.endPhase) continue;
    phases.push({ name: (oom ? oom.phase : tensor && tensor.op) || "", first, last });
    first = last;
  }
  return [...phases, { name: lastPhase, first, last: states.length - 1 }];
}

/**
 * @param {Rank} rank
 * @param {ClipEntry} entry
 * @returns {Clip}
 */
function readClip(rank, entry) {
  const raw = readJson(entry.id);
  const states = readStates(raw);
  return {
    ...entry,
    segments: readSegments(raw),
    usedBlocks: readUsedBlocks(raw, entry.step),
    unchanging: rowsOf(raw.unchanging, 3).map(([tensor, bytes, count]) => ({
      tensor: tables.tensors[tensor],
      bytes,
      count,
    })),
    states,
    phases: findPhases(rank, entry, states, raw.lastPhase),
    failures: raw.failures,
    note: raw.note,
  };
}

/**
 * @param {Rank} rank
 * @param {Place} place
 * @returns {ClipEntry | undefined}
 */
function findClip(rank, { step, event }) {
  return rank.clips.find((entry) => {
    if (entry.step !== step || event === undefined) return entry.step === step;
    const isBefore = entry.isCutAtStart && event < entry.event;
    return !isBefore && !(entry.isCutAtEnd && event > entry.event + entry.length);
  });
}

/**
 * @param {Clip} clip
 * @param {number} position
 * @returns {Holding[]} they add up to the bytes allocated
 */
function aliveAt(clip, position) {
  const changing = clip.usedBlocks.filter(
    ({ born, freed }) => (born > 0 || freed < Infinity) && born <= position && position < freed
  );
  const held = changing.map(({ tensor, size }) => ({ tensor, bytes: size, count: 1 }));
  return [...clip.unchanging, ...held];
}

/**
 * The largest free blocks, if a request fails at this position.
 * @param {Clip} clip
 * @param {number} position
 */
function holesAt(clip, position) {
  const failure = clip.failures.find((each) => each.position === position);
  return failure ? failure.holes : [];
}
