// Tells of the block on the map that the pointer or the keyboard is on.
"use strict";

/**
 * A snapshot doesn't say when the tensors that it begins with were made.
 * @param {UsedBlock} usedBlock
 * @param {Rank} rank
 * @param {SegmentMap} map
 */
function ageText({ step, born }, rank, { clip, position }) {
  if (clip.event + born <= rank.eventsBeforeTrace)
    return isTimeless(rank) ? "" : "Made before the snapshot's trace begins";
  const steps = clip.step > step ? ` and ${counted(clip.step - step, "step")}` : "";
  return `Age: ${counted(position - born, "event")}${steps} (made in step ${step})`;
}

/**
 * @param {UsedBlock} usedBlock
 * @param {Rank} rank
 * @param {SegmentMap} map
 */
function describeUsedBlock(usedBlock, rank, map) {
  const { tensor, size, requested, count, freed } = usedBlock;
  const name = [tensor.op || "An unnamed tensor", tensor.name].filter(Boolean).join(": ");
  const padding = size > requested && count === 1 ? `, ${sizeText(size - requested)} unused` : "";
  return [
    count > 1 ? `${count} small blocks and the gaps between them; the oldest: ${name}` : name,
    tensor.module && `${run.isSnapshot ? "Made in" : "Module:"} ${tensor.module}`,
    tensor.source && `Line: ${tensor.source}`,
    `${sizeText(size)}${padding}; ${run.categories[tensor.category].label}`,
    ageText(usedBlock, rank, map),
    freed <= map.position ? "Freed, but waiting for another stream" : "",
  ].filter(Boolean);
}

class MapInspector {
  /**
   * @param {Rank} rank
   * @param {SegmentMap} map
   */
  constructor(rank, map) {
    this.rank = rank;
    this.map = map;
    /** @type {Stretch | undefined} */
    this.chosen = undefined;
    const { canvas } = map;
    tipOnHover(canvas, (x, y) => this.describe(this.stretchNear(x, y)));
    canvas.onfocus = () => canvas.matches(":focus-visible") && this.choose(this.current());
    canvas.onblur = () => this.hide();
    canvas.onkeydown = (event) => {
      if (hasModifier(event) || !this.press(event.key)) return;
      event.preventDefault();
      event.stopPropagation();
    };
  }

  get stretches() {
    return this.map.segments.flatMap((placed) => placed.stretches);
  }

  /** The block that now lies where the chosen one did. */
  current() {
    return (this.chosen && this.map.stretchAt(this.chosen.address)) || this.stretches[0];
  }

  /**
   * A block thinner than a pixel would be out of reach, so the nearest one counts.
   * @param {number} x
   * @param {number} y
   */
  stretchNear(x, y) {
    let [nearest, least] = [/** @type {Stretch | undefined} */ (undefined), 3];
    for (const stretch of this.stretches) {
      for (const box of stretch.boxes) {
        const outside = Math.max(box.x - x, x - box.x - box.width, 0);
        const distance = box.width < 2 ? outside - 1 : outside;
        if (y >= box.y && y <= box.y + box.height && distance < least)
          [nearest, least] = [stretch, distance];
      }
    }
    return nearest;
  }

  /** @param {Stretch | undefined} stretch */
  describe(stretch) {
    if (!stretch) return [];
    const { usedBlock, segment, size, address } = stretch;
    const hole = holesAt(this.map.clip, this.map.position).find((each) => each.address === address);
    const fault = hole ? [`For the request: ${hole.fault}; ${hole.pinnedBy}`] : [];
    const made = segment.step ? `, made in step ${segment.step}` : "";
    const free = [`${sizeText(size)} free`, ...fault];
    return [
      ...(usedBlock ? describeUsedBlock(usedBlock, this.rank, this.map) : free),
      `In a segment of ${sizeText(segment.size)} on stream ${segment.stream}${made}`,
    ];
  }

  hide() {
    byId("map-cursor").hidden = true;
    hideTip();
  }

  /**
   * Frames a block and scrolls it into view.
   * @param {Stretch} stretch
   * @param {ScrollLogicalPosition} where
   */
  frame(stretch, where) {
    const [cursor, { x, y, width, height }] = [byId("map-cursor"), stretch.boxes[0]];
    this.chosen = stretch;
    cursor.hidden = false;
    cursor.style.cssText = `left: ${x}px; top: ${y}px; width: ${width}px; height: ${height}px`;
    cursor.scrollIntoView({ block: where });
  }

  /** @param {Stretch | undefined} stretch */
  choose(stretch) {
    if (!stretch) return;
    this.frame(stretch, "nearest");
    showTipAt(byId("map-cursor"), this.describe(stretch));
  }

  /**
   * @param {string} key
   * @returns {boolean} whether the key means anything here
   */
  press(key) {
    const [current, { stretches }, { segments }] = [this.current(), this, this.map];
    if (!current) return false;
    const block = stretches.indexOf(current);
    const segment = segments.findIndex((placed) => placed.segment === current.segment);
    /** @param {number} index */
    const firstOf = (index) => segments[index] && segments[index].stretches[0];
    /** @type {Record<string, Stretch | undefined>} */
    const targets = {
      ArrowLeft: stretches[block - 1],
      ArrowRight: stretches[block + 1],
      ArrowUp: firstOf(segment - 1),
      ArrowDown: firstOf(segment + 1),
      Home: stretches[0],
      End: stretches[stretches.length - 1],
    };
    if (key === "Escape") this.map.canvas.blur();
    else if (key in targets) this.choose(targets[key] || current);
    return key === "Escape" || key in targets;
  }
}
