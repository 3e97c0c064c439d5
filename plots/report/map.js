// Paints the map of segments and blocks.
"use strict";

const MAP_FONT = 'system-ui, "Liberation Sans", sans-serif';

/**
 * @typedef {{holes: Hole[], segments: Segment[]}} Emphasis what stands out; all else is faded
 */

class SegmentMap {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Clip} clip
   */
  constructor(canvas, clip) {
    this.canvas = canvas;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.clip = clip;
    this.width = widthOf(byId("map-box"));
    this.plan = planMap(clip, this.width);
    const names = ["text", "muted", "edge", "pending", "outside", "oom", "accent"];
    this.colours = Object.fromEntries(names.map((name) => [name, colourOf(name)]));
    this.position = 0;
    /** @type {PlacedSegment[]} */
    this.segments = [];
  }

  /**
   * @param {number} position
   * @param {Emphasis} emphasis
   */
  show(position, { holes, segments: outlined }) {
    this.position = position;
    this.clear();
    this.segments = this.plan.pools.flatMap((pool) => {
      const placed = placeSegments(pool, this.clip, position);
      const scale = `a row is ${sizeText(pool.grid.rowBytes)}`;
      this.paintHeading(pool.title, `${counted(placed.length, "segment")}; ${scale}`, pool.y);
      return placed;
    });
    if (!this.plan.pools.length) this.paintHeading("No segments", "", 0);
    const subjects = new Set(holes.map((hole) => hole.segment));
    outlined.forEach(({ address }) => subjects.add(address));
    for (const placed of this.segments) {
      this.paintSegment(placed, subjects.size > 0 && !subjects.has(placed.segment.address));
      if (outlined.includes(placed.segment)) this.outline(placed.boxes, this.colours.accent, 2);
    }
    holes.forEach((hole) => this.markHole(hole));
    this.markCurrent();
  }

  clear() {
    const density = window.devicePixelRatio;
    this.canvas.width = this.width * density;
    this.canvas.height = Math.max(this.plan.height, MAP_ROW.heading) * density;
    this.canvas.style.width = `${this.width}px`;
    this.context.scale(density, density);
    this.context.textBaseline = "middle";
  }

  /**
   * @param {string} title
   * @param {string} scale
   * @param {number} y
   */
  paintHeading(title, scale, y) {
    const { context } = this;
    context.font = `600 13px ${MAP_FONT}`;
    context.fillStyle = this.colours.text;
    context.fillText(title, MAP_ROW.margin, y + 12);
    const indent = context.measureText(title).width + 12;
    context.font = `13px ${MAP_FONT}`;
    context.fillStyle = this.colours.muted;
    context.fillText(scale, indent, y + 12, this.width - indent);
  }

  /**
   * @param {Box[]} boxes
   * @param {string} colour
   */
  fill(boxes, colour) {
    this.context.fillStyle = colour;
    for (const { x, y, width, height } of boxes) {
      this.context.fillRect(x, y, width > 4 ? width - 0.7 : width, height);
    }
  }

  /**
   * @param {Box[]} boxes
   * @param {string} colour
   * @param {number} thickness
   */
  outline(boxes, colour, thickness) {
    this.context.strokeStyle = colour;
    this.context.lineWidth = thickness;
    for (const { x, y, width, height } of boxes) this.context.strokeRect(x, y, width, height);
  }

  /**
   * Writes the first label that fits.
   * @param {Box} box
   * @param {string[]} labels
   * @param {string} colour
   */
  write({ x, y, width, height }, labels, colour) {
    if (width < 10) return;
    this.context.font = `11px ${MAP_FONT}`;
    this.context.fillStyle = colour;
    for (const label of labels) {
      const spare = width - this.context.measureText(label).width;
      if (spare < (label.length > 1 ? 6 : 2)) continue;
      this.context.fillText(label, x + spare / 2, y + height / 2 + 1);
      return;
    }
  }

  /**
   * Only the colours fade, and not the labels.
   * @param {PlacedSegment} placed
   * @param {boolean} isFaded
   */
  paintSegment({ boxes, stretches }, isFaded) {
    for (const { usedBlock, size, boxes: own } of stretches) {
      if (!usedBlock) {
        this.write(own[0], [`${sizeText(size)} free`, sizeText(size)], this.colours.muted);
        continue;
      }
      const { op, category } = usedBlock.tensor;
      const waits = usedBlock.freed <= this.position;
      const full = waits ? this.colours.pending : categoryColour(category);
      const colour = isFaded ? faded(full) : full;
      const names = usedBlock.count > 1 ? [] : [`${op} ${sizeText(size)}`, op];
      this.fill(own, colour);
      this.write(own[0], names, textColourOn(colour));
    }
    this.outline(boxes, isFaded ? faded(this.colours.edge) : this.colours.edge, 1);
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
    const number = holesAt(this.clip, this.position).indexOf(hole) + 1;
    if (free && !free.usedBlock) {
      this.fill(free.boxes, this.colours.outside);
      this.outline(free.boxes, this.colours.oom, 1.5);
      const labels = [`${number}: ${sizeText(hole.size)}`, `${number}`];
      this.write(free.boxes[0], labels, this.colours.text);
    }
    if (!pin) return;
    const { x, y, width } = pin.boxes[0];
    this.outline(pin.boxes, this.colours.oom, 1.5);
    this.context.fillStyle = this.colours.oom;
    this.context.fill(new Path2D(`M${Math.max(x + width / 2, 5)} ${y + 2}l-5 -8h10z`));
  }

  /** Outlines the block that this event handed out or freed. */
  markCurrent() {
    const { position } = this;
    const usedBlock =
      position > 0 &&
      this.clip.usedBlocks.find(({ born, freed }) => born === position || freed === position);
    const stretch = usedBlock && this.stretchAt(usedBlock.address);
    if (stretch) this.outline(stretch.boxes, this.colours.text, 2.5);
  }
}
