// Says which steps the report has event by event, and gives the command that adds one it lacks.
"use strict";

const EVENTS_NARRATED = 20;

/** @param {Rank} rank */
function includedSteps(rank) {
  return [...new Set(rank.clips.map(({ step }) => step))];
}

/** @param {Rank} rank */
function isWhole(rank) {
  const isCut = rank.clips.some((clip) => clip.isCutAtStart || clip.isCutAtEnd);
  return !isCut && includedSteps(rank).length >= run.steps;
}

/**
 * What the size limit did to --show-steps, or "".
 * @param {Rank} rank
 */
function sizeLimitText(rank) {
  if (!run.chosenSteps) return "";
  const [first, last] = run.chosenSteps;
  const included = new Set(includedSteps(rank).filter((step) => step >= first && step <= last));
  let firstLeftOut = first;
  while (included.has(firstLeftOut)) firstLeftOut++;
  if (firstLeftOut > last) return "";
  const count = last - first + 1 - included.size;
  return (
    `The file's size limit left out ${count} of the ${counted(last - first + 1, "step")} that ` +
    `--show-steps asked for, from step ${firstLeftOut} on.`
  );
}

/** @param {Rank} rank */
function includedStepsText(rank) {
  const steps = includedSteps(rank);
  if (isWhole(rank)) return "Click the chart to go to that event.";
  if (!steps.length) return "The file's size limit left out this rank's events.";
  const long = rank.clips.filter((clip) => clip.isCutAtStart || clip.isCutAtEnd);
  const cut = stepsText([...new Set(long.map(({ step }) => step))]);
  return [
    "Click the chart to go to that event.",
    steps.length < run.steps && `To stay small, the report has the events of ${stepsText(steps)}.`,
    long.length && `Of ${cut} it has only some events, as there are too many.`,
    sizeLimitText(rank),
  ]
    .filter(Boolean)
    .join(" ");
}

/**
 * @param {Rank} rank
 * @param {string} flags
 */
function rerunCommand(rank, flags) {
  const rankFlag = run.rankCount > 1 ? ` --show-rank ${rank.number}` : "";
  return `${run.rerun} ${flags}${rankFlag}${run.afterRerun}`;
}

/**
 * Whether the event lies so late in its step that --show-steps doesn't reach it.
 * @param {Rank} rank
 * @param {Instant} instant
 */
function isBeyondReach(rank, { step, event }) {
  const starts = rank.timeline ? readTimeline(rank.timeline).steps : [];
  const whole = rank.clips.filter((clip) => !clip.isCutAtStart);
  const start = [...starts, ...whole].find((each) => each.step === step);
  return start !== undefined && event - start.event > run.longestChosenStep;
}

/**
 * @param {Rank} rank
 * @param {Place} place
 * @returns {{why: string, command: string}}
 */
function wayToSee(rank, { step, event }) {
  if (event === undefined || !isBeyondReach(rank, { step, event })) {
    const why = "Run this in the same folder to write the report again with it:";
    const command = rerunCommand(rank, `--html ${run.path} --show-steps ${step}`);
    return { why: `${sizeLimitText(rank)} ${why}`.trim(), command };
  }
  const why = `A report holds at most the first ${run.longestChosenStep} events of a step.`;
  if (run.advice) return { why, command: "" }; // `advise` doesn't narrate
  const events = `${event - EVENTS_NARRATED}-${event}`;
  const command = rerunCommand(rank, `--narrate ${events}`);
  return { why: `${why} This prints the events that lead up to it:`, command };
}

/**
 * @param {Rank} rank
 * @param {Place} place
 */
function showLeftOut(rank, place) {
  const { step, event } = place;
  const what = findClip(rank, { step }) ? `Event ${event} of step ${step}` : `Step ${step}`;
  const { why, command } = wayToSee(rank, place);
  showText("left-out-title", `${what} isn't in this report.`);
  showText("left-out-why", why);
  byId("left-out-command").replaceChildren(...(command ? [makeCopyable(command)] : []));
}
