// The events that are worth a look: their words, their buttons, and their marks on a chart.
"use strict";

/** Later ones are marked on the chart, and the key N reaches them. */
const CAUGHT_OOMS_WITH_A_BUTTON = 8;

/** @type {Record<BookmarkKind, string>} */
const BOOKMARK_WORDS = {
  start: "start",
  origin: "segments that strand memory",
  jump: "",
  mostReserved: "peak reserved",
  retry: "refused memory, so the cache was emptied",
  leastHeadroom: "least headroom",
  chosenPeak: "peak of --show-steps",
  peak: "peak allocated",
  caught: "caught OOM",
  oom: "OOM",
};

/**
 * @param {Rank} rank
 * @param {BookmarkKind} kind
 */
function findBookmark(rank, kind) {
  return rank.bookmarks.find(({ kinds }) => kinds.includes(kind));
}

/** @param {Bookmark} bookmark */
function isFailure({ kinds }) {
  return kinds.includes("oom") || kinds.includes("caught");
}

/**
 * Whether it is about memory that came from the device.
 * @param {Bookmark} bookmark
 */
function isGrowth({ kinds }) {
  return kinds.some((kind) => ["origin", "jump", "mostReserved", "retry"].includes(kind));
}

/** @param {Bookmark} bookmark */
function bookmarkText({ kinds, growth }) {
  const told = growth ? kinds.filter((kind) => kind !== "origin") : kinds;
  const words = told.map((kind) => BOOKMARK_WORDS[kind]).filter(Boolean);
  const jump = `+${sizeText(growth)}${kinds.includes("mostReserved") ? "" : " reserved"}`;
  return [...words, ...(growth ? [jump] : [])].join(", ");
}

/**
 * The OOM or else the peak, within --show-steps if that was given.
 * @param {Rank} rank
 * @returns {Place}
 */
function openingPlace(rank) {
  const [first, last] = run.chosenSteps || [1, Infinity];
  const kinds = /** @type {BookmarkKind[]} */ (["oom", "chosenPeak", "caught", "peak"]);
  const found = kinds.map((kind) => findBookmark(rank, kind));
  return found.find((each) => each && each.step >= first && each.step <= last) || { step: first };
}

/**
 * @param {Rank} rank
 * @param {(bookmark: Bookmark) => void} choose
 * @returns {Map<Bookmark, HTMLElement>}
 */
function showBookmarkButtons(rank, choose) {
  const later = rank.bookmarks
    .filter(({ kinds }) => kinds.includes("caught"))
    .slice(CAUGHT_OOMS_WITH_A_BUTTON);
  const buttons = new Map();
  for (const bookmark of rank.bookmarks.filter((each) => !later.includes(each))) {
    const step = run.steps > 1 ? [make("b", "", `Step ${bookmark.step}`), " "] : [];
    const [look, text] = [isFailure(bookmark) ? "failure" : "", bookmarkText(bookmark)];
    buttons.set(bookmark, makeButton(look, () => choose(bookmark), ...step, text));
  }
  byId("moments").replaceChildren(...buttons.values());
  return buttons;
}

/**
 * A failure is a cross at the usable memory, and any other a dot on its curve.
 * @param {Bookmark} bookmark
 * @param {{allocated: number, reserved: number}} totals at its time
 */
function markOf(bookmark, { allocated, reserved }) {
  const { kinds } = bookmark;
  if (kinds.includes("oom")) return { look: "cross", bytes: run.usable };
  if (kinds.includes("caught")) return { look: "cross caught", bytes: run.usable };
  if (kinds.includes("retry")) return { look: "dot retry", bytes: reserved };
  if (isGrowth(bookmark)) return { look: "dot", bytes: reserved };
  return { look: "dot peak", bytes: allocated };
}

/** @param {Rank} rank */
function bookmarkKey(rank) {
  const tightest = findBookmark(rank, "leastHeadroom");
  return [
    ...(rank.bookmarks.some(isGrowth) ? [keyItem("dot", "reserved memory grew")] : []),
    keyItem("dot peak", `peak allocated${tightest ? " or least headroom" : ""}`),
    ...(findBookmark(rank, "retry") ? [keyItem("dot retry", "refused memory")] : []),
    ...(rank.caught ? [keyItem("cross caught", "caught OOM")] : []),
    ...(rank.oom ? [keyItem("cross", "OOM")] : []),
  ];
}
