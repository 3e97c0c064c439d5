// The failed request as a bar, beside the largest holes and what the device had left.
"use strict";

/**
 * @param {Oom} oom
 * @param {string} look
 * @param {number} size
 * @param {string} why
 */
function measureRow(oom, look, size, why) {
  const longest = Math.max(oom.size, oom.left, ...oom.holes.map((hole) => hole.size));
  const [fill, wanted] = [make("span", "fill"), make("span", "wanted")];
  fill.style.width = `${(100 * size) / longest}%`;
  wanted.style.left = `${(100 * oom.size) / longest}%`;
  const parts = [
    make("span", "size", sizeText(size)),
    make("span", "track", fill, wanted),
    make("span", "why", why),
  ];
  return make(look === "hole" ? "button" : "div", `measure ${look}`, ...parts);
}

/** @param {Oom} oom */
function holesNote({ holes, holeCount, stranded }) {
  if (!holes.length) return "There was no free block: all that was reserved was in use.";
  return (
    `${sizeText(stranded)} was stranded in ${counted(holeCount, "hole")}. A segment or page goes ` +
    "back only when nothing in it is alive. Choose a hole to find it on the map."
  );
}

/**
 * @param {Oom | null} oom
 * @param {(hole: Hole) => void} choose
 */
function showHoles(oom, choose) {
  byId("oom").hidden = !oom;
  if (!oom) return;
  const rows = oom.holes.map((hole, i) => {
    const row = measureRow(oom, "hole", hole.size, `${i + 1}: ${hole.fault}; ${hole.pinnedBy}`);
    row.onclick = () => choose(hole);
    return row;
  });
  byId("oom-bars").replaceChildren(
    measureRow(oom, "request", oom.size, `asked for by ${siteText(oom.site)}`),
    measureRow(oom, "device", oom.left, "left on the device"),
    ...rows
  );
  byId("oom-note").textContent = holesNote(oom);
}
