// A chart of bytes over time, as SVG.
"use strict";

const CHART_MARGINS = { left: 56, right: 12, top: 10, bottom: 24 };

/**
 * About how wide a label is. A letter outside Latin-1 may be twice as wide.
 * @param {string} label
 */
function labelPixels(label) {
  return [...label].reduce((pixels, letter) => pixels + (letter > "\u00ff" ? 13 : 7), 0);
}

/**
 * A round distance between marks that is no less than this.
 * @param {number} least
 */
function roundStride(least) {
  const decade = 10 ** Math.floor(Math.log10(least));
  return decade * ([1, 2, 5].find((factor) => factor * decade >= least) || 10);
}

/**
 * @param {number} top bytes
 * @param {number} most how many lines there is room for
 */
function gridLevels(top, most) {
  const [unit, name] = top >= 2 * GIB ? [GIB, "GiB"] : [MIB, "MiB"];
  const stride = roundStride(top / unit / most);
  return Array.from({ length: Math.floor(top / unit / stride) + 1 }, (_, i) => ({
    bytes: i * stride * unit,
    label: i ? `${Number((i * stride).toPrecision(6))} ${name}` : "0",
  }));
}

class Chart {
  /**
   * Replaces what the box holds.
   * @param {HTMLElement} box
   * @param {number} height in pixels
   * @param {number} length of the time axis
   * @param {number} highest the most bytes that have to be in view
   * @param {boolean} nearCeiling whether the device's size is in view too
   */
  constructor(box, height, length, highest, nearCeiling) {
    const width = widthOf(box);
    box.replaceChildren();
    this.svg = addShape(box, "svg", { width, height, role: "img" });
    addShape(this.svg, "desc", {}, "Memory over time");
    this.right = width - CHART_MARGINS.right;
    this.bottom = height - CHART_MARGINS.bottom;
    this.length = Math.max(length, 1);
    this.top = Math.max(highest, nearCeiling ? run.capacity : MIB);
    this.nearCeiling = nearCeiling;
    this.labelledUpTo = -Infinity;
    const levels = gridLevels(this.top, this.bottom / 32);
    this.left = Math.max(...levels.map(({ label }) => labelPixels(label) + 14), CHART_MARGINS.left);
    this.addGrid(levels);
  }

  /** @param {number} time */
  x(time) {
    return this.left + ((this.right - this.left) * time) / this.length;
  }

  /** @param {number} bytes */
  y(bytes) {
    return this.bottom - ((this.bottom - CHART_MARGINS.top) * bytes) / this.top;
  }

  /** @param {number} x */
  timeAt(x) {
    return ((x - this.left) * this.length) / (this.right - this.left);
  }

  /**
   * @param {number} bytes
   * @param {string} look
   */
  addLevel(bytes, look) {
    const y = this.y(bytes);
    addShape(this.svg, "line", { x1: this.left, x2: this.right, y1: y, y2: y, class: look });
  }

  /** @param {{bytes: number, label: string}[]} levels */
  addGrid(levels) {
    for (const { bytes, label } of levels) {
      const place = { x: this.left - 6, y: this.y(bytes) + 4 };
      this.addLevel(bytes, bytes ? "grid" : "axis");
      addShape(this.svg, "text", { ...place, "text-anchor": "end" }, label);
    }
  }

  addCeiling() {
    if (!this.nearCeiling) return;
    const [x, y] = [this.left, this.y(run.capacity)];
    const size = { width: this.right - x, height: this.y(run.usable) - y };
    addShape(this.svg, "rect", { x, y, ...size, class: "outside" });
    this.addLevel(run.usable, "usable");
  }

  /**
   * @param {number[][]} points each a time and bytes
   * @param {boolean} stairs whether a point holds until the next
   * @param {Record<string, string>} look
   * @param {boolean} filled down to the axis
   */
  addSeries(points, stairs, look, filled) {
    const moves = points.map(([time, bytes], i) => {
      const [x, y] = [this.x(time).toFixed(1), this.y(bytes).toFixed(1)];
      return i === 0 ? `M${x} ${y}` : stairs ? `H${x}V${y}` : `L${x} ${y}`;
    });
    const closing = filled ? `V${this.bottom}H${this.left}Z` : "";
    if (points.length)
      addShape(this.svg, "path", { d: `${moves.join("")}H${this.right}${closing}`, ...look });
  }

  /**
   * The categories, stacked, under the line of reserved memory.
   * @param {(Totals & {position: number})[]} points
   * @param {boolean} stairs
   */
  addStack(points, stairs) {
    const reserved = points.map((point) => [point.position, point.reserved]);
    this.addSeries(reserved, stairs, { class: "cached" }, true);
    for (const category of categoriesIn(points)) {
      const tops = points.map(({ position, byCategory }) => [
        position,
        byCategory.slice(0, category + 1).reduce((sum, bytes) => sum + bytes),
      ]);
      this.addSeries(tops, stairs, { fill: categoryColour(category) }, true);
    }
    // A peak is often too thin to show as an area.
    const allocated = points.map((point) => [point.position, point.allocated]);
    this.addSeries(allocated, stairs, { class: "rim" }, false);
    this.addSeries(reserved, stairs, { class: "reserved" }, false);
  }

  /** @param {number} time */
  addTick(time) {
    const x = this.x(time);
    addShape(this.svg, "line", {
      x1: x,
      x2: x,
      y1: this.bottom,
      y2: this.bottom + 6,
      class: "axis",
    });
  }

  /**
   * Labels go from left to right, and one that would touch another or the edge is left out.
   * @param {number} time
   * @param {string} label
   */
  addLabel(time, label) {
    const [x, half] = [this.x(time), labelPixels(label) / 2];
    if (x - half < this.labelledUpTo + 8 || x + half > this.right + CHART_MARGINS.right) return;
    this.labelledUpTo = x + half;
    addShape(this.svg, "text", { x, y: this.bottom + 19, "text-anchor": "middle" }, label);
  }

  /** @param {string} name of what the labels count */
  nameAxis(name) {
    addShape(this.svg, "text", { x: 0, y: this.bottom + 19 }, name);
  }

  /**
   * A band along the axis, which is wide enough to see however short the time.
   * @param {number} first
   * @param {number} last
   */
  addUnderline(first, last) {
    const width = Math.max(this.x(last) - this.x(first), 3);
    const x = (this.x(first) + this.x(last) - width) / 2;
    addShape(this.svg, "rect", { x, y: this.bottom + 1, width, height: 4, class: "included" });
  }

  /**
   * @param {number} time
   * @param {number} bytes
   * @param {string} look
   */
  addDot(time, bytes, look) {
    addShape(this.svg, "circle", { cx: this.x(time), cy: this.y(bytes), r: 4.5, class: look });
  }

  /**
   * @param {number} time of an OOM
   * @param {string} look
   */
  addCross(time, look) {
    const [x, y] = [this.x(time), this.y(run.usable)];
    addShape(this.svg, "path", { d: `M${x - 6} ${y - 6}l12 12m0 -12l-12 12`, class: look });
  }
}

/**
 * Those that ever hold anything, from the top of the stack down.
 * @param {Totals[]} samples
 */
function categoriesIn(samples) {
  const all = run.categories.map((_, category) => category).reverse();
  return all.filter((category) => samples.some(({ byCategory }) => byCategory[category] > 0));
}
