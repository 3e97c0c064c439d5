// The lists of tensors that the terminal prints: the largest, those that strand memory, and those
// that steps leave behind.
"use strict";

/**
 * @param {number} bytes
 * @param {HTMLElement} bar
 * @param {string} title
 * @param {string[]} details
 */
function tensorRow(bytes, bar, title, details) {
  const lines = [make("b", "", title), ...details.map((line) => make("span", "note", line))];
  const size = make("span", "size", sizeText(bytes));
  return make("li", "measure", size, bar, make("span", "why", ...lines));
}

/**
 * @param {TensorGroup} group
 * @param {number} most bytes of any group in its list
 */
function groupRow(group, most) {
  const { site, bytes, count, category, firstStep, lastStep, name, callers = "" } = group;
  const made = count > 1 ? `${count} x ${site}` : site;
  const steps = firstStep === lastStep ? `step ${firstStep}` : `steps ${firstStep} to ${lastStep}`;
  const facts = [name && made, run.categories[category].label, run.steps > 1 && `from ${steps}`];
  const details = [facts.filter(Boolean).join(", "), ...callers.split("\n").filter(Boolean)];
  return tensorRow(bytes, makeBar(bytes / most, categoryColour(category)), name || made, details);
}

/**
 * @param {string} id of the list, which lies in the element `${id}-box`
 * @param {TensorGroup[]} groups
 */
function showGroups(id, groups) {
  byId(`${id}-box`).hidden = !groups.length;
  byId(id).replaceChildren(...groups.map((group) => groupRow(group, groups[0].bytes)));
}

/**
 * @param {Rank} rank
 * @param {Visit} visit
 */
function showTensorLists(rank, visit) {
  const moment = findBookmark(rank, "oom") || findBookmark(rank, "peak");
  const when = isTimeless(rank) ? "" : ` at the ${rank.oom ? "OOM" : "peak"}`;
  const step = moment && run.steps > 1 ? ` (step ${moment.step})` : "";
  showText("largest-title", `The largest tensors${when}${step}`);
  byId("to-flame").onclick = () => moment && visit(moment, "flame");
  showGroups("largest", rank.largest);
  showGroups("left-behind", rank.leftBehind);
  const end = rank.oom || isTimeless(rank) ? "" : " at the end";
  showText("pins-title", `Stranded memory${end}, by the oldest tensor in its segment`);
  showGroups("pins", rank.pins);
}
