// The boxes of the segments and blocks that are there at one position of a clip.
"use strict";

/**
 * @param {UsedBlock[]} usedBlocks in the order of addresses
 * @param {number} address
 */
function firstUsedBlockFrom(usedBlocks, address) {
  let [low, high] = [0, usedBlocks.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (usedBlocks[middle].address < address) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * A segment's used blocks, and the gaps between them.
 * @param {Segment} segment
 * @param {UsedBlock[]} usedBlocks those that are there
 * @param {(address: number, size: number) => Box[]} boxesOf
 */
function stretchesOf(segment, usedBlocks, boxesOf) {
  /** @type {Stretch[]} */
  const stretches = [];
  const end = segment.address + segment.size;
  for (let address = segment.address, i = firstUsedBlockFrom(usedBlocks, address); address < end;) {
    const next = i < usedBlocks.length ? Math.min(usedBlocks[i].address, end) : end;
    const usedBlock = next <= address ? usedBlocks[i++] : null;
    const size = usedBlock ? usedBlock.size : next - address;
    stretches.push({ segment, address, size, usedBlock, boxes: boxesOf(address, size) });
    address += size;
  }
  return stretches;
}

/**
 * @param {number} start bytes from the start of the first row
 * @param {number} size
 * @param {Grid} grid
 */
function boxesAlong(start, size, { rowBytes, width, top }) {
  /** @type {Box[]} */
  const boxes = [];
  for (let at = start; at < start + size; at += rowBytes - (at % rowBytes)) {
    const bytes = Math.min(start + size - at, rowBytes - (at % rowBytes));
    boxes.push({
      x: MAP_ROW.margin + ((at % rowBytes) * width) / rowBytes,
      y: top + Math.floor(at / rowBytes) * MAP_ROW.pitch,
      width: (bytes * width) / rowBytes,
      height: MAP_ROW.height,
    });
  }
  return boxes;
}

/**
 * @param {Pool} pool
 * @param {Clip} clip
 * @param {number} position
 * @returns {PlacedSegment[]} in the order of reading
 */
function placeSegments({ grid, starts }, clip, position) {
  const usedBlocks = clip.usedBlocks.filter((usedBlock) => isThere(usedBlock, position));
  const there = [...starts].filter(([segment]) => isThere(segment, position));
  there.sort((a, b) => a[1] - b[1]);
  return there.map(([segment, start]) => {
    /** @type {(address: number, size: number) => Box[]} */
    const boxesOf = (address, size) => boxesAlong(start + address - segment.address, size, grid);
    const boxes = boxesOf(segment.address, segment.size);
    return { segment, boxes, stretches: stretchesOf(segment, usedBlocks, boxesOf) };
  });
}
