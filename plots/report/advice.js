// The remedies, in a report that `advise --html` wrote. The data is that of `advise --json`.
"use strict";

const REMEDIES_IN_VIEW = 4;

/**
 * @typedef {object} Remedy
 * @property {string} title
 * @property {string} cost
 * @property {string} headroom
 * @property {string[]} paste
 * @property {string[]} script the same change for a script that lacks those flags
 * @property {boolean} changes_learning
 * @property {number | null} host_memory
 * @property {number | null} fails_later_at
 * @property {boolean | null} survives_either_address_order
 *
 * @typedef {{label: string, bytes: number, count: number, tensor?: string}} HeldTensors
 * @typedef {HeldTensors & {tensors: HeldTensors[], callers?: {label: string}[]}} Holder
 *
 * @typedef {object} Advice
 * @property {{fits: boolean, step: number | null}} unchanged
 * @property {Remedy[]} remedies those that survive, the least invasive first
 * @property {Remedy[]} hardware
 * @property {{title: string}[]} failed
 * @property {object[]} stopped the trials that a limit ended
 * @property {{title: string, short_by: number | null} | null} closest
 * @property {Holder[]} [holders] of a recording that no setting saves
 * @property {{explanation: string}[]} [code_remedies]
 * @property {string[]} notes
 */

/** @param {Remedy} remedy */
function warningsOf(remedy) {
  const later = remedy.fails_later_at;
  return [
    remedy.changes_learning ? "It changes what the model learns." : "",
    later ? `It only delays the OOM: a longer run fails at step ${later}.` : "",
    remedy.survives_either_address_order === false
      ? "It fits by luck: the job fails if the driver hands out addresses in the other order."
      : "",
  ].filter(Boolean);
}

/**
 * @param {Remedy} remedy
 * @param {number} index
 */
function remedyCard(remedy, index) {
  const title = make("h3", "", `${index + 1}. ${remedy.title}`);
  const { host_memory: hostMemory } = remedy;
  const host = hostMemory && `Each node needs ${sizeText(hostMemory)} of CPU memory.`;
  const ownScript = [
    make("p", "note", "In a script that has only TrainingArguments:"),
    makeCopyable(remedy.script.join("\n")),
  ];
  return make(
    "li",
    "remedy",
    make("div", "bar", title, make("span", "headroom", unbroken(remedy.headroom))),
    make("p", "cost", [remedy.cost, host].filter(Boolean).join(" ")),
    ...warningsOf(remedy).map((warning) => make("p", "warning", warning)),
    ...(remedy.paste.length ? [makeCopyable(remedy.paste.join("\n"))] : []),
    ...(remedy.script.length ? ownScript : [])
  );
}

/** @param {Advice} advice */
function whyNoRemedyText({ closest, stopped }) {
  if (stopped.length) return "No remedy was seen to fit on this GPU.";
  if (!closest) return "No remedy applies to this job's options and its version of PyTorch.";
  const subject = closest.title ? `With the closest (${closest.title}), the job` : "The job";
  const outcome = closest.short_by
    ? `is still ${sizeText(closest.short_by)} short`
    : "fails even on a far larger GPU";
  return `No remedy makes it fit on this GPU. ${subject} ${outcome}.`;
}

/** @param {Advice} advice */
function adviceSummaryText(advice) {
  const { unchanged, remedies, hardware, stopped } = advice;
  if (unchanged.fits) return "The job fits as it is, so it needs no remedy.";
  const failsHere = run.ranks.some((rank) => rank.oom || rank.caught);
  return [
    !failsHere && `This run fits, but with another seed the job fails at step ${unchanged.step}.`,
    remedies.length
      ? "The job was simulated again with each of these changes, and fits. The least invasive " +
        "come first."
      : whyNoRemedyText(advice),
    !remedies.length && hardware.length ? "It fits on other hardware:" : "",
    stopped.length ? `A limit stopped ${counted(stopped.length, "trial")} before the end.` : "",
    ...advice.notes,
  ]
    .filter(Boolean)
    .join(" ");
}

/**
 * @param {Holder} holder
 * @param {number} most bytes of any holder
 */
function holderRow({ label, bytes, tensors: [largest], callers = [] }, most) {
  const share = largest.bytes < bytes ? `${sizeText(largest.bytes)} in ` : "";
  const count = largest.count > 1 ? `${largest.count} x ` : "";
  const name = largest.tensor ? `: ${largest.tensor}` : "";
  const details = [`${share}${count}${largest.label}${name}`];
  if (callers.length)
    details.push(`${callers[1] ? "most of it " : ""}called from ${callers[0].label}`);
  return tensorRow(bytes, makeBar(bytes / most), label, details);
}

/** @param {Advice} advice */
function showHolders({ holders = [], code_remedies: changes = [] }) {
  byId("holders-box").hidden = !holders.length;
  byId("holders").replaceChildren(...holders.map((each) => holderRow(each, holders[0].bytes)));
  byId("code-remedies").replaceChildren(
    ...changes.map(({ explanation }) => make("li", "remedy", unbroken(explanation)))
  );
}

function showAdvice() {
  const { advice } = run;
  byId("advice").hidden = !advice;
  if (!advice) return;
  const cards = [...advice.remedies, ...advice.hardware].map(remedyCard);
  const failed = advice.failed.map(({ title }) => title);
  showText("advice-summary", adviceSummaryText(advice));
  byId("remedies").replaceChildren(...cards.slice(0, REMEDIES_IN_VIEW));
  byId("more-remedies").replaceChildren(...cards.slice(REMEDIES_IN_VIEW));
  byId("more-remedies-box").hidden = cards.length <= REMEDIES_IN_VIEW;
  showText("more-remedies-title", `${cards.length - REMEDIES_IN_VIEW} more that fit`);
  showText("failed-remedies", failed.length ? `Not enough alone: ${failed.join("; ")}.` : "");
  showHolders(advice);
}
