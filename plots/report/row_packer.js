// Where things go on the map. As in sim/render/gnuplot/row_packer.c, a pool is rows of equal
// bytes. A segment goes into the first gap that holds it, and a longer one spans several rows. It
// keeps that place for as long as it lives, so that nothing moves when others come and go.
"use strict";

/**
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 * @typedef {{address: number, size: number, born: number, gone: number,
 *   segments: Segment[]}} Plot the room for a segment, or for a run of pages as it changes
 * @typedef {{rowBytes: number, width: number, top: number}} Grid
 * @typedef {{title: string, y: number, grid: Grid, starts: Map<Segment, number>}} Pool
 *   a segment starts so many bytes from the start of the first row
 * @typedef {{segment: Segment, address: number, size: number, usedBlock: UsedBlock | null,
 *   boxes: Box[]}} Stretch a block, which is free when it has no `usedBlock`
 * @typedef {{segment: Segment, boxes: Box[], stretches: Stretch[]}} PlacedSegment
 */

const MAP_ROW = { height: 18, pitch: 25, heading: 28, gap: 3, margin: 2 };
const WITH_GAPS = 1.125;
const PIXELS_A_SEGMENT = 6;

/**
 * @param {{born: number, gone: number}} thing
 * @param {number} position
 */
function isThere({ born, gone }, position) {
  return born <= position && position < gone;
}

/**
 * @param {{address: number, size: number}} a
 * @param {{address: number, size: number}} b
 */
function overlap(a, b) {
  return a.address < b.address + b.size && b.address < a.address + a.size;
}

/**
 * @param {Plot} a
 * @param {Plot} b
 * @returns {Plot}
 */
function joinPlots(a, b) {
  const address = Math.min(a.address, b.address);
  const size = Math.max(a.address + a.size, b.address + b.size) - address;
  const life = { born: Math.min(a.born, b.born), gone: Math.max(a.gone, b.gone) };
  return { address, size, ...life, segments: a.segments.concat(b.segments) };
}

/**
 * Pages that grow, shrink or join come as one segment that goes and another that comes.
 * @param {Segment[]} segments
 * @returns {Plot[]} the oldest first
 */
function plotsOf(segments) {
  const ends = new Set(segments.map(({ gone }) => gone));
  /** @type {Plot[]} */
  let plots = [];
  for (const segment of [...segments].sort((a, b) => a.born - b.born)) {
    /** @param {Segment} old */
    const isReplaced = (old) => old.gone === segment.born && overlap(old, segment);
    const earlier = ends.has(segment.born)
      ? plots.filter((plot) => overlap(plot, segment) && plot.segments.some(isReplaced))
      : [];
    if (earlier.length) plots = plots.filter((plot) => !earlier.includes(plot));
    plots.push(earlier.reduce(joinPlots, { ...segment, segments: [segment] }));
  }
  return plots.sort((a, b) => a.born - b.born);
}

/** @param {Plot[]} plots */
function mostBytesAtOnce(plots) {
  const changes = plots.flatMap(({ born, gone, size }) => [
    [born, size],
    [gone, -size],
  ]);
  changes.sort((a, b) => (a[0] === b[0] ? a[1] - b[1] : a[0] - b[0]));
  let [bytes, most] = [0, 0];
  for (const [, change] of changes) {
    bytes += change;
    most = Math.max(most, bytes);
  }
  return most;
}

/**
 * A row takes the largest segment, unless that would leave many blocks too thin to see.
 * @param {Plot[]} plots of one pool
 * @param {number} blockCount
 * @param {number} width in pixels
 */
function chooseRowBytes(plots, blockCount, width) {
  const largest = greatestOf(plots, ({ size }) => size).size;
  const leastRows = (plots.length * PIXELS_A_SEGMENT) / width;
  const rows = Math.max(plots[0].segments[0].small ? 3 : width < 500 ? 20 : 14, leastRows);
  const even = Math.ceil((mostBytesAtOnce(plots) * WITH_GAPS) / rows / MIB) * MIB;
  const crowded = blockCount > 64 && largest > Math.max(20 * MIB, 6 * even);
  return crowded ? 2 * even : Math.max(even, largest);
}

/**
 * The first place from `from` on where a plot may start.
 * @param {number} from
 * @param {number} size
 * @param {number} rowBytes
 */
function startInRow(from, size, rowBytes) {
  const column = from % rowBytes;
  return column === 0 || column + size <= rowBytes ? from : from - column + rowBytes;
}

/**
 * @param {Plot[]} plots the oldest first
 * @param {Grid} grid
 * @returns {{starts: Map<Segment, number>, rows: number}}
 */
function packPlots(plots, { rowBytes, width }) {
  const gap = Math.floor((rowBytes * MAP_ROW.gap) / width);
  /** @type {{start: number, end: number, gone: number}[]} */
  let taken = [];
  const starts = new Map();
  let rows = 0;
  for (const { address, size, born, gone, segments } of plots) {
    taken = taken.filter((room) => room.gone > born);
    let [start, index] = [0, 0];
    for (; index < taken.length && start + size > taken[index].start - gap; index++) {
      const { end } = taken[index];
      start = startInRow(Math.min(end + gap, Math.ceil(end / rowBytes) * rowBytes), size, rowBytes);
    }
    taken.splice(index, 0, { start, end: start + size, gone });
    for (const segment of segments) starts.set(segment, start + segment.address - address);
    rows = Math.max(rows, Math.ceil((start + size) / rowBytes));
  }
  return { starts, rows };
}

/**
 * It holds for the whole clip.
 * @param {Clip} clip
 * @param {number} outerWidth
 * @returns {{pools: Pool[], height: number}}
 */
function planMap(clip, outerWidth) {
  const width = outerWidth - 2 * MAP_ROW.margin;
  const pools = [];
  let y = 0;
  for (const small of [false, true]) {
    const plots = plotsOf(clip.segments.filter((segment) => segment.small === small));
    if (!plots.length) continue;
    const rowBytes = chooseRowBytes(plots, clip.usedBlocks.length, width);
    const grid = { rowBytes, width, top: y + MAP_ROW.heading };
    const { starts, rows } = packPlots(plots, grid);
    pools.push({ title: `${small ? "Small" : "Large"} pool`, y, grid, starts });
    y = grid.top + rows * MAP_ROW.pitch;
  }
  return { pools, height: y };
}
