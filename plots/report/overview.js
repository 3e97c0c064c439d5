// The whole run of one rank, with its bookmarks. A click on a chart goes to that event or step.
"use strict";

/** A click this many pixels from a bookmark means that one. */
const SNAP_PIXELS = 8;
/** In a step that is narrower than this, a click can't mean any one event. */
const WIDE_STEP_PIXELS = 120;

/** @typedef {{bookmark: Bookmark, time: number, look: string, bytes: number}} Mark */

/**
 * @param {Rank} rank
 * @param {RunChart} drawn
 * @returns {Mark[]} those that the chart has
 */
function marksOn(rank, { timeOf, totalsAt }) {
  return rank.bookmarks.flatMap((bookmark) => {
    const time = timeOf(bookmark);
    if (time === undefined || bookmark.kinds[0] === "start") return [];
    return [{ bookmark, time, ...markOf(bookmark, totalsAt(time)) }];
  });
}

/**
 * Marks at about the same time are told apart by their height.
 * @param {Mark[]} marks
 * @param {Chart} chart
 * @param {{x: number, y: number}} pointer
 * @param {number} most pixels to the left or the right
 */
function nearestBookmark(marks, chart, { x, y }, most) {
  const near = marks.filter(({ time }) => Math.abs(chart.x(time) - x) <= most);
  /** @param {Mark} mark */
  const distanceOf = ({ time, bytes }) =>
    Math.abs(chart.x(time) - x) + Math.abs(chart.y(bytes) - y) / SNAP_PIXELS;
  return near.length ? greatestOf(near, (mark) => -distanceOf(mark)).bookmark : undefined;
}

/**
 * @param {Rank} rank
 * @param {RunChart} drawn
 * @param {{x: number, y: number}} pointer
 * @returns {Place | Bookmark}
 */
function placeUnderPointer(rank, drawn, pointer) {
  const { chart, placeAt } = drawn;
  /** @param {number} pixels to the right of the pointer */
  const stepAt = (pixels) => placeAt(chart.timeAt(pointer.x + pixels)).step;
  /** @param {number} pixels */
  const isNarrowerThan = (pixels) => stepAt(-pixels) < stepAt(0) && stepAt(0) < stepAt(pixels);
  const marks = marksOn(rank, drawn);
  const ofStep = marks.filter(({ bookmark }) => bookmark.step === stepAt(0));
  const reach = isNarrowerThan(WIDE_STEP_PIXELS) ? Infinity : SNAP_PIXELS;
  const included = rank.clips.find(({ step }) => stepAt(-2) <= step && step <= stepAt(2));
  return (
    nearestBookmark(ofStep, chart, pointer, reach) ||
    nearestBookmark(marks, chart, pointer, SNAP_PIXELS) ||
    (included && isNarrowerThan(2) && !findClip(rank, { step: stepAt(0) })
      ? { step: included.step }
      : placeAt(chart.timeAt(pointer.x)))
  );
}

/**
 * @param {Rank} rank
 * @param {RunChart} drawn
 * @param {{x: number, y: number}} pointer
 */
function describePointer(rank, drawn, pointer) {
  const place = placeUnderPointer(rank, drawn, pointer);
  const marked = "kinds" in place ? drawn.timeOf(place) : undefined;
  return [
    `Step ${place.step}${"kinds" in place ? `: ${bookmarkText(place)}` : ""}`,
    ...drawn.describe(marked ?? drawn.chart.timeAt(pointer.x)),
    findClip(rank, place) ? "Click to go there." : "Not in this report. Click for how to add it.",
  ];
}

/**
 * @param {Rank} rank
 * @param {RunChart} drawn
 */
function markChart(rank, drawn) {
  const { chart } = drawn;
  for (const [first, last] of isWhole(rank) ? [] : rank.clips.map(drawn.spanOf))
    if (first !== undefined && last !== undefined) chart.addUnderline(first, last);
  for (const { bookmark, time, bytes, look } of marksOn(rank, drawn))
    if (isFailure(bookmark)) chart.addCross(time, look);
    else chart.addDot(time, bytes, look);
}

/** @param {Rank} rank */
function sharedKey(rank) {
  const outside = keyItem("outside", "CUDA context etc.");
  return [
    keyItem("cached", "reserved but free"),
    keyItem("line", "reserved"),
    ...(rank.nearCeiling ? [keyItem("usable", "usable")] : []),
    ...(rank.nearCeiling && run.usable < run.capacity ? [outside] : []),
    ...bookmarkKey(rank),
    ...(isWhole(rank) ? [] : [keyItem("included", "in this report, event by event")]),
  ];
}

/**
 * @param {string} title
 * @param {Rank} rank
 * @param {Visit} visit
 * @param {(box: HTMLElement) => RunChart} draw
 */
function addRunChart(title, rank, visit, draw) {
  const box = make("div", "chart");
  byId("overview").append(...(title ? [make("h3", "", title)] : []), box);
  const drawn = draw(box);
  markChart(rank, drawn);
  tipOnHover(box, (x, y) => describePointer(rank, drawn, { x, y }));
  box.onclick = ({ clientX, clientY }) => {
    const { left, top } = box.getBoundingClientRect();
    const place = placeUnderPointer(rank, drawn, { x: clientX - left, y: clientY - top });
    visit(place, "kinds" in place && isGrowth(place) ? "map" : "player");
  };
  const key = make("ul", "key inline", ...drawn.key, ...sharedKey(rank));
  box.after(key, make("p", "note", drawn.note));
}

/** @param {Rank} rank */
function overviewNote(rank) {
  const caught = rank.bookmarks.filter(({ kinds }) => kinds.includes("caught")).length;
  return [
    includedStepsText(rank),
    caught < rank.caught && `Only the first ${caught} of ${rank.caught} caught OOMs are marked.`,
    !rank.nearCeiling && !run.isCapacityAssumed && "The GPU's capacity is above the scale.",
    run.otherRanks &&
      `The report leaves out ${counted(run.otherRanks, "more rank")}; --show-rank picks one.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/**
 * @param {Rank} rank
 * @param {Visit} visit
 */
function showOverview(rank, visit) {
  const history = rank.history && rank.history.steps ? rank.history : undefined;
  const timeline = rank.timeline && readTimeline(rank.timeline);
  const [first, last] = run.chosenSteps || [1, 1];
  const chosen = first === last ? `Step ${first}` : `Steps ${first} to ${last}`;
  byId("overview").replaceChildren();
  showText("overview-note", isTimeless(rank) ? "" : overviewNote(rank));
  if (isTimeless(rank)) return;
  if (history)
    addRunChart("The peaks of each step", rank, visit, (box) => drawHistory(box, rank, history));
  if (timeline && timeline.points.length)
    addRunChart(history ? chosen : "", rank, visit, (box) => drawTimeline(box, rank, timeline));
}
