// The chart of one clip above the scrubber, with a cursor that can be dragged.
"use strict";

const STRIP_HEIGHT = 100;
const MOST_STRIP_STRETCHES = 512;

/**
 * Of a long clip, each stretch keeps its lowest state and its highest.
 * @param {ClipState[]} states
 */
function stripPoints(states) {
  const width = Math.ceil(states.length / MOST_STRIP_STRETCHES);
  const points = states.map((state, position) => ({ ...state, position }));
  const kept = new Set([points[0], points[points.length - 1]]);
  for (let first = 0; first < points.length; first += width) {
    const stretch = points.slice(first, first + width);
    for (const sign of [1, -1]) kept.add(greatestOf(stretch, ({ allocated }) => sign * allocated));
  }
  return [...kept].sort((a, b) => a.position - b.position);
}

/**
 * @param {Clip} clip
 * @param {(position: number) => void} scrub
 * @returns {(position: number) => void} moves the cursor
 */
function drawStrip({ states, phases, failures, length }, scrub) {
  const box = byId("strip");
  const highest = greatestOf(states, (state) => state.reserved).reserved;
  const nearCeiling = failures.length > 0 || highest > run.usable * 0.7;
  const chart = new Chart(box, STRIP_HEIGHT, length, highest, nearCeiling);
  chart.addCeiling();
  chart.addStack(stripPoints(states), states.length <= MOST_STRIP_STRETCHES);
  for (const phase of phases.filter((each) => each.name)) {
    const [name, { first, last }] = [phaseText(phase), phase];
    chart.addTick(last);
    if (chart.x(last) - chart.x(first) > labelPixels(name))
      chart.addLabel((first + last) / 2, name);
  }
  failures.forEach(({ position }) => chart.addCross(position, "cross"));
  box.onpointerdown = box.onpointermove = (pointer) => {
    const x = pointer.clientX - box.getBoundingClientRect().left;
    if (pointer.buttons === 1) scrub(Math.round(chart.timeAt(x)));
  };
  byId("controls").style.setProperty("--chart-left", `${chart.left}px`);
  const cursor = addShape(chart.svg, "line", { y1: 0, y2: chart.bottom, class: "cursor" });
  return (position) => {
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, String(chart.x(position)));
  };
}
