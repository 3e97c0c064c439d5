// Keeps the strip, the flame graph, the map and the event panel on one position of one clip.
"use strict";

const LONG_JUMP = 25;

class ClipView {
  /**
   * Draws what stays the same throughout the clip.
   * @param {Rank} rank
   * @param {Clip} clip
   * @param {FlameGraph} flame
   * @param {(instant: Instant) => void} onShow
   */
  constructor(rank, clip, flame, onShow) {
    this.rank = rank;
    this.clip = clip;
    this.flame = flame;
    this.onShow = onShow;
    this.position = 0;
    this.categories = categoriesIn(clip.states);
    this.waits = clip.usedBlocks.some(({ freed, gone }) => freed < gone);
    this.moveCursor = drawStrip(clip, (position) => this.show(position));
    this.map = new SegmentMap(/** @type {HTMLCanvasElement} */ (byId("map")), clip);
    this.inspector = new MapInspector(rank, this.map);
    this.scrubber = /** @type {HTMLInputElement} */ (byId("scrubber"));
    this.scrubber.max = String(clip.length);
    this.scrubber.oninput = () => this.show(Number(this.scrubber.value));
    byId("back").onclick = () => this.show(this.position - 1);
    byId("forward").onclick = () => this.show(this.position + 1);
    byId("told").style.minHeight = flame.element.style.minHeight = "";
    showText("clip-note", clip.note);
  }

  /** @param {Place} place one that the clip holds */
  positionOf({ event }) {
    const { states } = this.clip;
    if (event !== undefined) return event - this.clip.event;
    return states.indexOf(greatestOf(states, ({ allocated }) => allocated));
  }

  /**
   * @param {number} [hole] the index of the one hole to draw the eye to
   * @returns {Emphasis}
   */
  emphasis(hole) {
    const { clip, position } = this;
    const holes = holesAt(clip, position).filter((_, i) => hole === undefined || i === hole);
    const grew = this.rank.bookmarks.some(
      (each) => each.step === clip.step && each.event === clip.event + position && isGrowth(each)
    );
    return { holes, segments: grew ? newSegmentsAt(clip, position) : [] };
  }

  /**
   * @param {number} wanted a position; it is kept within the clip
   * @param {number} [hole] the index of one to single out
   */
  show(wanted, hole) {
    const { clip, waits } = this;
    const position = (this.position = Math.max(0, Math.min(wanted, clip.length)));
    const emphasis = this.emphasis(hole);
    this.scrubber.value = String(position);
    this.moveCursor(position);
    this.inspector.hide();
    this.flame.show(aliveAt(clip, position));
    this.map.show(position, emphasis);
    showText("map-caption", emphasisText(clip, emphasis));
    showEventPanel(clip, position);
    showMapKey(clip.states[position], this.categories, { waits, holes: emphasis.holes.length > 0 });
    byId("back").toggleAttribute("disabled", position === 0);
    byId("forward").toggleAttribute("disabled", position === clip.length);
    this.onShow({ step: clip.step, event: clip.event + position });
  }

  /**
   * Scrolls to the map, and further if that leaves what stands out on it below the window.
   * @param {number} [hole] the index of one to scroll to
   */
  revealMap(hole) {
    const { holes, segments } = this.emphasis(hole);
    const largest = segments.length ? greatestOf(segments, ({ size }) => size) : undefined;
    const subject = hole === undefined ? largest : holes[0];
    const stretch = subject && this.map.stretchAt(subject.address);
    byId("map-part").scrollIntoView();
    if (stretch) this.inspector.frame(stretch, "nearest");
    if (hole === undefined) this.inspector.hide();
  }

  /**
   * Goes on to the next state of a kind, or else to the clip's end.
   * @param {number} direction 1 or -1
   * @param {(state: ClipState, before: ClipState) => boolean} isWanted
   */
  seek(direction, isWanted) {
    const { states } = this.clip;
    let at = this.position + direction;
    while (at > 0 && at < states.length && !isWanted(states[at], states[at - 1])) at += direction;
    this.show(at);
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} whether the key means anything here
   */
  press({ key, shiftKey }) {
    const direction = ["ArrowLeft", ",", "["].includes(key) ? -1 : 1;
    if (key === "ArrowLeft" || key === "ArrowRight")
      this.show(this.position + direction * (shiftKey ? LONG_JUMP : 1));
    else if (key === "," || key === ".")
      this.seek(direction, (state, before) => state.reserved !== before.reserved);
    else if (key === "[" || key === "]")
      this.seek(direction, (state) => state.action === ACTION.endPhase);
    else return false;
    return true;
  }
}
