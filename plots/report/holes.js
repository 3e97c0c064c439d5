// The failed request as a bar, beside the largest holes and what the device had left.
"use strict";

/**
 * @param {number} size
 * @param {string} why
 * @param {{longest: number, wanted: number}} scale
 */
function measureParts(size, why, { longest, wanted }) {
  const [bar, mark] = [makeBar(size / longest), make("span", "wanted")];
  mark.style.left = `${(100 * wanted) / longest}%`;
  bar.append(mark);
  return [make("span", "size", sizeText(size)), bar, make("span", "why", why)];
}

/** @param {Oom} oom */
function holesNote({ holeCount, stranded }) {
  if (!holeCount) return "There was no free block: all that was reserved was in use.";
  return (
    `${sizeText(stranded)} was reserved but stranded in ${counted(holeCount, "free block")}. ` +
    "PyTorch can give a segment back only when no tensor in it is alive, so one tensor can keep " +
    "all of it reserved. Choose a free block to find it on the map."
  );
}

/**
 * @param {Rank} rank
 * @param {Oom} oom
 */
function holesOfOom(rank, oom) {
  const entry = findClip(rank, oom);
  return entry ? holesAt(readClip(rank, entry), oom.event - entry.event) : [];
}

/**
 * @param {Rank} rank
 * @param {Visit} visit
 */
function showHoles(rank, visit) {
  const { oom } = rank;
  byId("oom").hidden = !oom;
  if (!oom) return;
  const holes = holesOfOom(rank, oom);
  const longest = Math.max(oom.size, oom.left, ...holes.map((hole) => hole.size));
  const scale = { longest, wanted: oom.size };
  const tensor = tables.tensors[oom.tensor];
  const request = tensor.name ? `${tensor.name} (${siteText(tensor)})` : siteText(tensor);
  byId("oom-bars").replaceChildren(
    make("div", "measure request", ...measureParts(oom.size, `requested for ${request}`, scale)),
    make("div", "measure device", ...measureParts(oom.left, "free on the GPU", scale)),
    ...holes.map((hole, i) => {
      const why = `free block ${i + 1}: ${hole.fault}; ${hole.pinnedBy}`;
      const parts = measureParts(hole.size, why, scale);
      return makeButton("measure hole", () => visit(oom, "map", i), ...parts);
    })
  );
  showText("oom-note", holesNote(oom));
}
