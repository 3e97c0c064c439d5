// Paints the map of segments and blocks, and says what lies under the pointer.
"use strict";

const MAP_FONT = 'system-ui, "Liberation Sans", sans-serif';

/** @param {string} name of a colour in report.css */
function colourOf(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** @param {string} colour as #rrggbb */
function isDark(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue < 125;
}

/**
 * @param {Piece} piece
 * @param {Film} film
 * @param {number} frame
 */
function describePiece({ site, size, requested, category, step, count, born, freed }, film, frame) {
  const name = site.op || "An unnamed tensor";
  const padding = size > requested && count === 1 ? `, ${sizeText(size - requested)} unused` : "";
  const steps = film.step > step ? ` and ${counted(film.step - step, "step")}` : "";
  return [
    count > 1 ? `${count} small blocks and the holes between them; the oldest: ${name}` : name,
    site.module && `Module: ${site.module}`,
    `${sizeText(size)}${padding}; ${run.categories[category].label}`,
    `Age: ${counted(frame - born, "event")}${steps} (made in step ${step})`,
    freed <= frame ? "Freed, but waiting for another stream" : "",
  ].filter(Boolean);
}

class SegmentMap {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Film} film
   * @param {Oom | null} oom
   */
  constructor(canvas, film, oom) {
    this.canvas = canvas;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.film = film;
    this.oom = oom;
    this.width = byId("map-box").clientWidth;
    this.height = 0;
    this.rowBytes = [false, true].map((small) => chooseRowBytes(film, small, this.width));
    this.colours = Object.fromEntries(
      ["ink", "muted", "edge", "pending", "outside", "oom"].map((name) => [name, colourOf(name)])
    );
    this.frame = 0;
    /** @type {PlacedSegment[]} */
    this.segments = [];
    tipOnHover(canvas, (x, y) => this.describe(x, y));
  }

  /** Those that the failed request is measured against, while the map shows the OOM. */
  get holes() {
    return this.oom && this.frame === this.film.oom ? this.oom.holes : [];
  }

  /**
   * @param {number} frame
   * @param {Hole | null} singledOut the one hole to draw the eye to
   */
  show(frame, singledOut) {
    const { pools, height } = placeMap(this.film, frame, this.rowBytes, this.width);
    this.frame = frame;
    this.segments = pools.flatMap((pool) => pool.segments);
    this.clear(height);
    pools.forEach((pool) => this.paintHeading(pool));
    if (!pools.length) this.paintHeading({ title: "No segments", scale: "", y: 0, segments: [] });
    const holes = singledOut ? [singledOut] : this.holes;
    for (const placed of this.segments) {
      const pinned = holes.some((hole) => hole.segment === placed.segment.address);
      this.pen.globalAlpha = holes.length && !pinned ? 0.45 : 1;
      this.paintSegment(placed);
    }
    this.pen.globalAlpha = 1;
    holes.forEach((hole) => this.markHole(hole));
    this.markCurrent();
  }

  /**
   * The canvas never shrinks during a film, so that the page holds still.
   * @param {number} height
   */
  clear(height) {
    const density = window.devicePixelRatio;
    this.height = Math.max(this.height, height, MAP_ROW.heading);
    this.canvas.width = this.width * density;
    this.canvas.height = this.height * density;
    this.canvas.style.width = `${this.width}px`;
    this.pen.scale(density, density);
    this.pen.textBaseline = "middle";
  }

  /** @param {PlacedPool} pool */
  paintHeading({ title, scale, y }) {
    const { pen } = this;
    pen.font = `600 13px ${MAP_FONT}`;
    pen.fillStyle = this.colours.ink;
    pen.fillText(title, MAP_ROW.margin, y + 12);
    const indent = pen.measureText(title).width + 12;
    pen.font = `13px ${MAP_FONT}`;
    pen.fillStyle = this.colours.muted;
    pen.fillText(scale, indent, y + 12, this.width - indent);
  }

  /**
   * @param {Box[]} boxes
   * @param {string} colour
   */
  fill(boxes, colour) {
    this.pen.fillStyle = colour;
    for (const { x, y, width, height } of boxes) {
      this.pen.fillRect(x, y, width > 4 ? width - 0.7 : width, height);
    }
  }

  /**
   * @param {Box[]} boxes
   * @param {string} colour
   * @param {number} thickness
   */
  outline(boxes, colour, thickness) {
    this.pen.strokeStyle = colour;
    this.pen.lineWidth = thickness;
    for (const { x, y, width, height } of boxes) this.pen.strokeRect(x, y, width, height);
  }

  /**
   * Writes the first label that fits.
   * @param {Box} box
   * @param {string[]} labels
   * @param {string} colour
   */
  write({ x, y, width, height }, labels, colour) {
    if (width < 10) return;
    this.pen.font = `11px ${MAP_FONT}`;
    this.pen.fillStyle = colour;
    for (const label of labels) {
      const spare = width - this.pen.measureText(label).width;
      if (spare < (label.length > 1 ? 6 : 2)) continue;
      this.pen.fillText(label, x + spare / 2, y + height / 2 + 1);
      return;
    }
  }

  /** @param {PlacedSegment} placed */
  paintSegment({ boxes, stretches }) {
    for (const { piece, size, boxes: own } of stretches) {
      if (!piece) {
        this.write(own[0], [sizeText(size)], this.colours.muted);
        continue;
      }
      const waits = piece.freed <= this.frame;
      const colour = waits ? this.colours.pending : run.categories[piece.category].colour;
      const names = piece.count > 1 ? [] : [`${piece.site.op} ${sizeText(size)}`, piece.site.op];
      this.fill(own, colour);
      this.write(own[0], names, !waits && isDark(colour) ? "#fff" : this.colours.ink);
    }
    this.outline(boxes, this.colours.edge, 1);
  }

  /**
   * The block that holds an address.
   * @param {number} address
   */
  stretchAt(address) {
    /** @param {{address: number, size: number}} extent */
    const holds = (extent) => extent.address <= address && address < extent.address + extent.size;
    const placed = this.segments.find(({ segment }) => holds(segment));
    return placed && placed.stretches.find(holds);
  }

  /** @param {Hole} hole */
  markHole(hole) {
    const [free, pin] = [this.stretchAt(hole.address), this.stretchAt(hole.pin)];
    const number = this.holes.indexOf(hole) + 1;
    if (free && !free.piece) {
      this.fill(free.boxes, this.colours.outside);
      this.outline(free.boxes, this.colours.oom, 1.5);
      this.write(
        free.boxes[0],
        [`${number}: ${sizeText(hole.size)}`, `${number}`],
        this.colours.ink
      );
    }
    if (!pin) return;
    const { x, y, width } = pin.boxes[0];
    this.outline(pin.boxes, this.colours.oom, 1.5);
    this.pen.fillStyle = this.colours.oom;
    this.pen.fill(new Path2D(`M${Math.max(x + width / 2, 5)} ${y + 2}l-5 -8h10z`));
  }

  /** Outlines the block that this event handed out or freed. */
  markCurrent() {
    const { frame } = this;
    const piece =
      frame > 0 && this.film.pieces.find(({ born, freed }) => born === frame || freed === frame);
    const stretch = piece && this.stretchAt(piece.address);
    if (stretch) this.outline(stretch.boxes, this.colours.ink, 2.5);
  }

  /**
   * A block thinner than a pixel would be out of reach, so the nearest one counts.
   * @param {number} x
   * @param {number} y
   */
  stretchNear(x, y) {
    let [nearest, least] = [/** @type {Stretch | null} */ (null), 3];
    for (const stretch of this.segments.flatMap((placed) => placed.stretches)) {
      for (const box of stretch.boxes) {
        const outside = Math.max(box.x - x, x - box.x - box.width, 0);
        const distance = box.width < 2 ? outside - 1 : outside;
        if (y >= box.y && y <= box.y + box.height && distance < least)
          [nearest, least] = [stretch, distance];
      }
    }
    return nearest;
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  describe(x, y) {
    const stretch = this.stretchNear(x, y);
    if (!stretch) return [];
    const { piece, segment, size } = stretch;
    const hole = this.holes.find(({ address }) => address === stretch.address);
    const free = [
      `${sizeText(size)} free`,
      ...(hole ? [`For the request: ${hole.fault}; ${hole.pinnedBy}`] : []),
    ];
    return [
      ...(piece ? describePiece(piece, this.film, this.frame) : free),
      `In a segment of ${sizeText(segment.size)} on stream ${segment.stream}`,
    ];
  }
}
