// The scrubber: keeps the strip, the map and the story on one frame of one film.
"use strict";

const STRIP_HEIGHT = 120;
const LONG_JUMP = 25;

/** @typedef {{key: string, label: string, film: Film, frame: number}} Moment */

/**
 * The first step, the peak and the OOM, as far as the rank has them.
 * @param {Rank} rank
 */
function momentsOf({ films }) {
  /** @type {Moment[]} */
  const moments = [];
  for (const film of films) {
    const { step, peak, oom } = film;
    if (!moments.length) moments.push({ key: "f", label: `Step ${step}`, film, frame: 0 });
    if (peak !== null) moments.push({ key: "p", label: `Peak, step ${step}`, film, frame: peak });
    if (oom !== null) moments.push({ key: "o", label: `OOM, step ${step}`, film, frame: oom });
  }
  return moments;
}

class Player {
  /**
   * @param {Rank} rank one that has a film
   * @param {Moment} moment
   */
  constructor(rank, moment) {
    this.rank = rank;
    this.moments = momentsOf(rank);
    this.scrubber = /** @type {HTMLInputElement} */ (byId("scrubber"));
    this.buttons = this.moments.map((each) => {
      const button = make("button", "", each.label);
      button.onclick = () => this.visit(each.key);
      return button;
    });
    byId("moments").replaceChildren(...this.buttons);
    this.scrubber.oninput = () => this.show(Number(this.scrubber.value));
    byId("back").onclick = () => this.show(this.frame - 1);
    byId("forward").onclick = () => this.show(this.frame + 1);
    this.frame = moment.frame;
    this.reel = this.load(moment.film);
    this.show(this.frame);
  }

  /**
   * Draws what stays the same throughout a film.
   * @param {Film} film
   */
  load(film) {
    const phases = phasesOf(film, this.rank.oom);
    const strip = this.drawStrip(film, phases);
    this.scrubber.max = String(film.frames.length - 1);
    byId("told").style.minHeight = "";
    byId("film-note").textContent = film.note;
    return {
      film,
      phases,
      strip,
      cursor: addShape(strip.svg, "line", { y1: 0, y2: strip.bottom, class: "cursor" }),
      map: new SegmentMap(/** @type {HTMLCanvasElement} */ (byId("map")), film, this.rank.oom),
      categories: categoriesIn(film.frames),
      waits: film.pieces.some(({ freed, gone }) => freed < gone),
    };
  }

  /**
   * @param {Film} film
   * @param {Phase[]} phases
   */
  drawStrip({ timeline, oom }, phases) {
    const box = byId("strip");
    const highest = Math.max(...timeline.points.map((point) => point.reserved));
    const nearCeiling = oom !== null || highest > run.usable * 0.7;
    const strip = new Chart(box, STRIP_HEIGHT, timeline.length, highest, nearCeiling);
    strip.addCeiling();
    strip.addStack(timeline);
    for (const { name, first, last } of phases) {
      strip.addTick(last);
      if (strip.x(last) - strip.x(first) > labelPixels(name))
        strip.addLabel((first + last) / 2, name);
    }
    if (oom !== null) strip.addCross(oom);
    box.onpointerdown = box.onpointermove = (pointer) => {
      const x = pointer.clientX - box.getBoundingClientRect().left;
      if (pointer.buttons === 1) this.show(Math.round(strip.timeAt(x)));
    };
    return strip;
  }

  /**
   * @param {number} wanted a frame; it is kept within the film
   * @param {Hole | null} [hole] to single out
   */
  show(wanted, hole = null) {
    const { film, phases, strip, cursor, map, categories, waits } = this.reel;
    const last = film.frames.length - 1;
    const frame = (this.frame = Math.max(0, Math.min(wanted, last)));
    this.scrubber.value = String(frame);
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, String(strip.x(frame)));
    map.show(frame, hole);
    showStory(film, frame, phases);
    holdStoryHeight();
    showMapKey(film.frames[frame], categories, { waits, holes: map.holes.length > 0 });
    this.moments.forEach((moment, i) => {
      this.buttons[i].setAttribute(
        "aria-pressed",
        String(moment.film === film && moment.frame === frame)
      );
    });
    byId("back").toggleAttribute("disabled", frame === 0);
    byId("forward").toggleAttribute("disabled", frame === last);
    byId("tip").hidden = true;
  }

  /**
   * @param {string} key of a moment
   * @param {Hole} [hole] to single out
   */
  visit(key, hole) {
    const moment = this.moments.find((each) => each.key === key);
    if (!moment) return;
    if (moment.film !== this.reel.film) this.reel = this.load(moment.film);
    this.show(moment.frame, hole);
  }

  redraw() {
    this.reel = this.load(this.reel.film);
    this.show(this.frame);
  }

  /**
   * Goes on to the next frame of a kind, or else to the film's end.
   * @param {number} direction 1 or -1
   * @param {(frame: Frame, before: Frame) => boolean} isWanted
   */
  seek(direction, isWanted) {
    const { frames } = this.reel.film;
    let at = this.frame + direction;
    while (at > 0 && at < frames.length && !isWanted(frames[at], frames[at - 1])) at += direction;
    this.show(at);
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} whether the key means anything here
   */
  press({ key, shiftKey }) {
    const direction = ["ArrowLeft", ",", "["].includes(key) ? -1 : 1;
    if (key === "ArrowLeft" || key === "ArrowRight") {
      this.show(this.frame + direction * (shiftKey ? LONG_JUMP : 1));
    } else if (key === "," || key === ".") {
      this.seek(direction, (frame, before) => frame.reserved !== before.reserved);
    } else if (key === "[" || key === "]") {
      this.seek(direction, (frame) => frame.action === ACTION.endPhase);
    } else if (this.moments.some((moment) => moment.key === key.toLowerCase())) {
      this.visit(key.toLowerCase());
    } else {
      return false;
    }
    return true;
  }
}
