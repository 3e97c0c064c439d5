// The two charts of a run: memory by category from event to event, and the peaks of each step.
"use strict";

const RUN_CHART_HEIGHT = 230;

/**
 * @typedef {object} RunChart what overview.js needs of either
 * @property {Chart} chart
 * @property {HTMLElement[]} key
 * @property {string} note
 * @property {(instant: Instant) => number | undefined} timeOf if the chart has it
 * @property {(clip: ClipEntry) => (number | undefined)[]} spanOf its first time and its last
 * @property {(time: number) => Place} placeAt
 * @property {(time: number) => {allocated: number, reserved: number}} totalsAt
 * @property {(time: number) => string[]} describe
 */

/** @param {{allocated: number, reserved: number}} totals */
function totalsText({ allocated, reserved }) {
  return `${sizeText(allocated)} allocated and ${sizeText(reserved)} reserved`;
}

/**
 * The last of the first items that pass a test, or else the first item.
 * @template T
 * @param {T[]} list
 * @param {(item: T) => boolean} passes
 */
function lastThat(list, passes) {
  const index = list.findIndex((item) => !passes(item));
  return list[index < 0 ? list.length - 1 : Math.max(index - 1, 0)];
}

/**
 * Points may be thinned, and so may the starts of steps. Together they tie positions to events.
 * @param {Timeline} timeline
 */
function anchorsOf({ points, steps }) {
  return [...steps, ...points].sort((a, b) => a.position - b.position);
}

/**
 * @param {Chart} chart
 * @param {Timeline} timeline
 */
function labelSteps(chart, { steps }) {
  chart.nameAxis("step");
  steps.forEach(({ step, position }, i) => {
    const next = steps[i + 1] || { step: step + 1, position: chart.length };
    const middle = next.step === step + 1 ? (position + next.position) / 2 : position;
    chart.addTick(position);
    chart.addLabel(middle, String(step));
  });
}

/**
 * @param {HTMLElement} box
 * @param {Rank} rank
 * @param {Timeline} timeline one that has points
 * @returns {RunChart}
 */
function drawTimeline(box, rank, timeline) {
  const { points, stairs, length, note } = timeline;
  const highest = greatestOf(points, (point) => point.reserved).reserved;
  const chart = new Chart(box, RUN_CHART_HEIGHT, length + 1, highest, rank.nearCeiling);
  chart.addCeiling();
  chart.addStack(points, stairs);
  labelSteps(chart, timeline);
  const anchors = anchorsOf(timeline);
  /** @type {RunChart["timeOf"]} */
  const timeOf = ({ step, event }) => {
    if (step < points[0].step || step > points[points.length - 1].step) return undefined;
    const anchor = lastThat(anchors, (each) => each.step <= step && each.event <= event);
    return anchor.position + Math.max(event - anchor.event, 0);
  };
  /** @param {number} time */
  const nearest = (time) => greatestOf(points, (point) => -Math.abs(point.position - time));
  /** @param {number} time */
  const totalsAt = (time) => (stairs ? nearest(Math.floor(time)) : nearest(time));
  return {
    chart,
    note,
    key: categoriesIn(points).map((i) => keyItem(categoryColour(i), run.categories[i].label)),
    timeOf,
    totalsAt,
    spanOf: (clip) => [timeOf(clip), timeOf({ step: clip.step, event: clip.event + clip.length })],
    placeAt(time) {
      const position = Math.max(0, Math.min(Math.floor(time), length));
      const anchor = lastThat(anchors, (each) => each.position <= position);
      return { step: anchor.step, event: anchor.event + position - anchor.position };
    },
    describe(time) {
      const sample = totalsAt(time);
      const parts = categoriesIn([sample]).map(
        (i) => `${run.categories[i].label}: ${sizeText(sample.byCategory[i])}`
      );
      return [totalsText(sample), ...parts];
    },
  };
}

/**
 * @param {StepPeaks} history
 * @param {number} column 0 for allocated, 1 for reserved
 */
function seriesOf(history, column) {
  return rowsOf(history.spans, 2).map((peaks, i) => [i * history.width, peaks[column]]);
}

/**
 * @param {HTMLElement} box
 * @param {Rank} rank
 * @param {StepPeaks} history
 */
function paintHistory(box, rank, history) {
  const others = run.otherHistory;
  const highest = Math.max(...history.spans, ...(others ? others.spans : []));
  const chart = new Chart(box, RUN_CHART_HEIGHT, history.steps, highest, rank.nearCeiling);
  chart.addCeiling();
  chart.addSeries(seriesOf(history, 1), true, { class: "cached" }, true);
  chart.addSeries(seriesOf(history, 0), true, { class: "allocated" }, true);
  chart.addSeries(seriesOf(history, 1), true, { class: "reserved" }, false);
  if (others) chart.addSeries(seriesOf(others, 1), true, { class: "others" }, false);
  chart.nameAxis("step");
  const stride = roundStride(Math.max(history.steps / (chart.right / 110), 1));
  for (let step = stride; step <= history.steps; step += stride) {
    chart.addTick(step - 0.5);
    chart.addLabel(step - 0.5, String(step));
  }
  return chart;
}

/**
 * @param {HTMLElement} box
 * @param {Rank} rank
 * @param {StepPeaks} history one that has steps
 * @returns {RunChart}
 */
function drawHistory(box, rank, history) {
  const { spans, width, steps, note } = history;
  const ranks = counted(run.otherRanks, "rank");
  const others = keyItem("others", `the most reserved on the other ${ranks}`);
  /** @param {number} time */
  const stepAt = (time) => Math.max(1, Math.min(Math.floor(time) + 1, steps));
  /** @param {number} time */
  const spanAt = (time) => Math.floor((stepAt(time) - 1) / width);
  /** @param {number} time */
  const totalsAt = (time) => ({
    allocated: spans[2 * spanAt(time)],
    reserved: spans[2 * spanAt(time) + 1],
  });
  return {
    chart: paintHistory(box, rank, history),
    note,
    key: [keyItem("allocated", "allocated"), ...(run.otherHistory ? [others] : [])],
    timeOf: ({ step }) => step - 0.5,
    totalsAt,
    spanOf: ({ step }) => [step - 1, step],
    placeAt: (time) => ({ step: stepAt(time) }),
    describe(time) {
      const first = spanAt(time) * width + 1;
      const within = width > 1 ? ` in steps ${first} to ${Math.min(first + width - 1, steps)}` : "";
      return [`at most ${totalsText(totalsAt(time))}${within}`];
    },
  };
}
