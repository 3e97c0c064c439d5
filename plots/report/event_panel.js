// The words beside the map: what the event did and why, and what is alive afterwards.
"use strict";

/**
 * @param {Clip} clip
 * @param {number} position
 */
function showEventPanel(clip, position) {
  const state = clip.states[position];
  const phase = clip.phases.find(({ last }) => position <= last);
  const place = [`Step ${clip.step}`, phase && phaseText(phase), `event ${clip.event + position}`];
  const { tensor, action } = state;
  const name = tensor && action <= ACTION.free ? tensor.name : "";
  showText("place", place.filter(Boolean).join(", "));
  showText("totals", totalsText(state));
  showText("action", actionText(state));
  showText("tensor-name", name && `It is ${name}.`);
  byId("action").classList.toggle("failed", action === ACTION.fail);
  byId("decisions").replaceChildren(
    ...state.decisions.map((reason) => make("li", "", reasonText(reason)))
  );
  holdHeight(byId("told"));
}

/**
 * @param {string} label
 * @param {number} bytes
 */
function totalItem(label, bytes) {
  return make("li", "total", label, make("span", "value", sizeText(bytes)));
}

/**
 * @param {ClipState} state
 * @param {number[]} categories those of the whole clip, so that the key holds still
 * @param {{waits: boolean, holes: boolean}} marks which of these the map may show
 */
function showMapKey({ allocated, reserved, byCategory, action }, categories, marks) {
  const holes = [
    keyItem("hole", "a free block that couldn't be used"),
    keyItem("pin", "the oldest tensor in its segment"),
  ];
  const current = action < 0 ? [] : [keyItem("current", "this event's block")];
  byId("map-key").replaceChildren(
    totalItem("Allocated", allocated),
    ...categories.map((i) => keyItem(categoryColour(i), run.categories[i].label, byCategory[i])),
    totalItem("Reserved", reserved),
    keyItem("free", "not allocated", reserved - allocated),
    ...(marks.waits ? [keyItem("pending", "freed, but awaits a stream")] : []),
    ...(marks.holes ? holes : current)
  );
}

/**
 * Those that the clip's step has made or, if they are expandable, changed so far.
 * @param {Clip} clip
 * @param {number} position
 */
function newSegmentsAt(clip, position) {
  return clip.segments.filter(
    (segment) => isThere(segment, position) && (segment.born > 0 || segment.step === clip.step)
  );
}

/**
 * @param {Clip} clip
 * @param {Emphasis} emphasis
 */
function emphasisText(clip, { holes, segments }) {
  if (holes.length)
    return "The request failed. The segments with the largest free blocks stand out.";
  if (!segments.length) return "Each outline is a segment, and each colour in it a tensor.";
  if (segments.some((segment) => !segment.step))
    return `The segments outlined in blue are new or have grown in step ${clip.step}.`;
  const bytes = segments.reduce((sum, { size }) => sum + size, 0);
  const made = `${counted(segments.length, "new segment")} (${sizeText(bytes)})`;
  return `Step ${clip.step} has made ${made}, outlined in blue.`;
}
