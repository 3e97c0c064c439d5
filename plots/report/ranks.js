// The choice of a rank, its figures, and a word on the other ranks that came close to an OOM.
"use strict";

/**
 * As in "caught 2 OOMs, the first at step 26"; or "" if it got all the memory that it asked for.
 * @param {Rank} rank
 */
function troubleText(rank) {
  const [caught, retry] = [findBookmark(rank, "caught"), findBookmark(rank, "retry")];
  if (rank.oom) return `ran out of memory at step ${rank.oom.step}`;
  if (caught) {
    const first = rank.caught > 1 ? ", the first" : "";
    return `caught ${counted(rank.caught, "OOM")}${first} at step ${caught.step}`;
  }
  if (!retry) return "";
  const when = `${timesText(rank.retries)}${rank.retries > 1 ? ", first" : ""}`;
  return `was refused memory ${when} at step ${retry.step}, and had to empty its cache`;
}

/** @param {Rank} rank */
function rankOption(rank) {
  const trouble = rank.caught ? ", caught an OOM" : rank.retries ? ", was refused memory" : "";
  const state = rank.oom ? "OOM" : `${sizeText(rank.reserved)} reserved${trouble}`;
  return new Option(`${rank.name}: ${state}`);
}

/** @param {Rank} rank */
function showFigures(rank) {
  const limits = [
    ["Usable by PyTorch", sizeText(run.usable)],
    ["GPU's capacity", sizeText(run.capacity)],
  ];
  const figures = [
    ["Peak allocated", sizeText(rank.allocated)],
    ["Peak reserved", sizeText(rank.reserved)],
    ...(run.isCapacityAssumed ? [] : limits),
    ["Allocation retries", String(rank.retries)],
    ...(rank.caught ? [["Caught OOMs", String(rank.caught)]] : []),
  ];
  byId("figures").replaceChildren(
    ...figures.map(([name, value]) => make("div", "", make("dt", "", name), make("dd", "", value)))
  );
}

/**
 * A rank that was refused memory empties its cache, so its peak of reserved memory may be the
 * lowest of all although it came closest to an OOM. Beside an OOM that is no news.
 * @param {Rank} shown
 * @param {(index: number) => void} choose
 */
function showTroubledRanks(shown, choose) {
  const troubled = run.ranks.filter(
    (rank) => troubleText(rank) && (!shown.oom || (rank !== shown && rank.oom))
  );
  /** @type {(rank: Rank, what: string) => HTMLElement} */
  const lineOn = (rank, what) => {
    const subject = run.rankCount > 1 ? capitalised(rank.name) : "The job";
    const link = makeButton("link", () => choose(run.ranks.indexOf(rank)), "Show it");
    return make("li", "", `${subject} ${what}. `, rank === shown ? "" : link);
  };
  const lines = troubled.map((rank) => lineOn(rank, troubleText(rank)));
  const tightest = greatestOf([shown, ...run.ranks], ({ inUse }) => inUse);
  if (tightest !== shown && findBookmark(tightest, "leastHeadroom"))
    lines.push(lineOn(tightest, "has less headroom than this one"));
  byId("troubled-ranks").replaceChildren(...lines);
}
