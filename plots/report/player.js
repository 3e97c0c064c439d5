// Takes the page to a step or an event of one rank: loads its clip, or says that there is none.
"use strict";

/**
 * @typedef {(place: Place, part: "player" | "flame" | "map", hole?: number) => void} Visit
 *   goes there, and scrolls to that part of the page
 */

/** @type {Record<string, BookmarkKind[]>} */
const BOOKMARK_KEYS = {
  f: ["start"],
  p: ["peak"],
  r: ["mostReserved"],
  h: ["leastHeadroom"],
  o: ["oom", "caught"],
};

class Player {
  /** @param {Rank} rank */
  constructor(rank) {
    this.rank = rank;
    this.flame = new FlameGraph(rank);
    this.buttons = showBookmarkButtons(rank, (bookmark) => this.goTo(bookmark));
    /** @type {ClipView | undefined} */
    this.view = undefined;
    this.place = openingPlace(rank);
    this.stepField = /** @type {HTMLInputElement} */ (byId("step"));
    this.stepField.max = String(run.steps);
    this.stepField.onchange = () => {
      const step = Math.round(Number(this.stepField.value)) || this.place.step;
      this.goTo({ step: Math.max(1, Math.min(step, run.steps)) });
    };
    byId("step-box").hidden = run.steps === 1;
  }

  /**
   * @param {Place} place
   * @param {number} [hole] the index of one to single out
   */
  goTo(place, hole) {
    const entry = findClip(this.rank, place);
    byId("left-out").hidden = entry !== undefined;
    byId("clip").hidden = entry === undefined;
    if (!entry) {
      this.view = undefined;
      showLeftOut(this.rank, place);
      this.arrive(place);
      return;
    }
    if (!this.view || this.view.clip.id !== entry.id) {
      const clip = readClip(this.rank, entry);
      this.view = new ClipView(this.rank, clip, this.flame, (instant) => this.arrive(instant));
    }
    this.view.show(this.view.positionOf(place), hole);
  }

  /** @param {Place} place */
  arrive(place) {
    const start = this.view && !this.view.clip.isCutAtStart ? this.view.clip.event : 0;
    this.place = place;
    this.stepField.value = String(place.step);
    for (const [{ step, event }, button] of this.buttons) {
      const isHere = step === place.step && Math.max(event, start) === place.event;
      button.setAttribute("aria-pressed", String(isHere));
    }
  }

  /** @type {Visit} */
  visit(place, part, hole) {
    this.goTo(place, hole);
    hideTip();
    if (this.view && part === "map") this.view.revealMap(hole);
    else byId(this.view && part === "flame" ? "flame-part" : "player").scrollIntoView();
  }

  /** Draws it all again, as for another width or theme. */
  redraw() {
    this.view = undefined;
    this.goTo(this.place);
  }

  /** After the last comes the first. */
  nextBookmark() {
    const { step, event = 0 } = this.place;
    const { bookmarks } = this.rank;
    const isLater = (/** @type {Bookmark} */ each) =>
      each.step > step || (each.step === step && each.event > event);
    return bookmarks.find(isLater) || bookmarks[0];
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} whether the key means anything here
   */
  press(event) {
    const key = event.key.toLowerCase();
    const found = (BOOKMARK_KEYS[key] || []).map((kind) => findBookmark(this.rank, kind));
    const bookmark = key === "n" ? this.nextBookmark() : found.find(Boolean);
    if (bookmark) this.goTo(bookmark);
    return bookmark !== undefined || (this.view !== undefined && this.view.press(event));
  }
}
