// The flame graph of what is alive at the chosen event. It hangs downwards: a box is as wide as
// its bytes, and lies under the call, the module or the category that it belongs to.
"use strict";

const FLAME_ROW_PIXELS = 24;
const THINNEST_BOX_PIXELS = 3;

/**
 * @typedef {{branch: Branch, parent: FlameBox | null, row: number, left: number, width: number,
 *   element: HTMLElement}} FlameBox left and width are shares of the graph's width
 */

/** @param {Branch} branch */
function branchLabel(branch) {
  const { node, count } = branch;
  if (!node) return "All allocated";
  if (!isLeaf(branch)) return node.label;
  return node.name || (count > 1 ? `${count} x ${node.label}` : node.label);
}

/**
 * Boxes are narrow, and the calls of one project differ in their files, not in their folders.
 * @param {Branch} branch
 */
function boxLabel(branch) {
  const label = branchLabel(branch);
  return isLeaf(branch) ? label : label.replace(/^\S*\/(?=[^\s/]+:\d+)/, "");
}

/** @param {Branch} branch */
function describeBranch(branch) {
  const { node, bytes, count, byCategory } = branch;
  const share = ((100 * bytes) / (pathTo(branch)[0].bytes || 1)).toFixed(1);
  const held = run.categories.map((_, i) => i).filter((i) => byCategory[i] > 0);
  return [
    branchLabel(branch),
    ...(node && node.name ? [node.label] : []),
    `${sizeText(bytes)} in ${counted(count, "tensor")}, ${share}% of what is allocated`,
    ...held
      .sort((a, b) => byCategory[b] - byCategory[a])
      .map((i) => run.categories[i].label + (held[1] >= 0 ? `: ${sizeText(byCategory[i])}` : "")),
  ];
}

/**
 * That of the category which holds most. Only tensors have it at full strength.
 * @param {Branch} branch
 */
function branchColour(branch) {
  const colour = categoryColour(branch.byCategory.indexOf(Math.max(...branch.byCategory)));
  return isLeaf(branch) ? colour : faded(colour);
}

/**
 * @param {Rank} rank
 * @returns {[Grouping, string][]} the usual one first
 */
function groupingsOf({ hasLines }) {
  /** @type {[Grouping, string][]} */
  const byLine = hasLines ? [["line", "Call stack"]] : [];
  const module = hasLines && run.isSnapshot ? "Function" : "Module";
  return [...byLine, ["module", module], ["category", "Category"]];
}

class FlameGraph {
  /** @param {Rank} rank */
  constructor(rank) {
    this.element = byId("flame");
    /** @type {Holding[]} */
    this.holdings = [];
    /** @type {FlameBox[]} */
    this.boxes = [];
    /** The node that takes the whole width, and the one that the keyboard is on. */
    this.zoomed = /** @type {TreeNode | null} */ (null);
    this.current = /** @type {TreeNode | null} */ (null);
    this.groupings = groupingsOf(rank).map(([grouping, label]) => ({
      grouping,
      button: makeButton("", () => this.groupBy(grouping), label),
    }));
    this.grouping = this.groupings[0].grouping;
    byId("groupings").replaceChildren(...this.groupings.map(({ button }) => button));
    this.element.onkeydown = (event) => {
      if (hasModifier(event) || !this.press(event.key)) return;
      event.preventDefault();
      event.stopPropagation();
    };
  }

  /** @param {Holding[]} holdings */
  show(holdings) {
    this.holdings = holdings;
    this.draw();
  }

  /** @param {Grouping} grouping */
  groupBy(grouping) {
    this.grouping = grouping;
    this.zoomTo(null);
  }

  /** @param {TreeNode | null} node */
  zoomTo(node) {
    this.zoomed = this.current = node;
    this.element.style.minHeight = "";
    this.draw();
  }

  draw() {
    const hadFocus = this.element.contains(document.activeElement);
    const zoomed = growTree(this.holdings, this.grouping)(this.zoomed);
    this.boxes = [];
    let parent = null;
    for (const branch of pathTo(zoomed).filter((each) => each === zoomed || !isPassedOver(each)))
      parent = this.addBox(branch, parent, 0, 1);
    if (parent) this.addChildren(parent, THINNEST_BOX_PIXELS / widthOf(this.element));
    const rows = greatestOf(this.boxes, ({ row }) => row).row + 1;
    this.element.style.height = `${rows * FLAME_ROW_PIXELS}px`;
    this.element.replaceChildren(...this.boxes.map(({ element }) => element));
    holdHeight(this.element);
    for (const { grouping, button } of this.groupings)
      button.setAttribute("aria-pressed", String(grouping === this.grouping));
    const current = this.currentBox().element;
    current.tabIndex = 0;
    if (hadFocus) current.focus({ preventScroll: true });
  }

  /**
   * @param {FlameBox} parent
   * @param {number} thinnest the share of the width below which a box is left out
   */
  addChildren(parent, thinnest) {
    let { left } = parent;
    for (const branch of shownChildren(parent.branch)) {
      const width = (parent.width * branch.bytes) / parent.branch.bytes;
      if (!(width >= thinnest)) return;
      this.addChildren(this.addBox(branch, parent, left, width), thinnest);
      left += width;
    }
  }

  /**
   * @param {Branch} branch
   * @param {FlameBox | null} parent
   * @param {number} left
   * @param {number} width
   * @returns {FlameBox}
   */
  addBox(branch, parent, left, width) {
    const label = make("span", "label", boxLabel(branch));
    const size = make("b", "", sizeText(branch.bytes));
    const element = makeButton("box", () => this.zoomTo(branch.node), label, " ", size);
    const box = { branch, parent, row: parent ? parent.row + 1 : 0, left, width, element };
    const colour = branch.node ? branchColour(branch) : colourOf("cached");
    Object.assign(element.style, {
      left: `${100 * left}%`,
      width: `${100 * width}%`,
      top: `${box.row * FLAME_ROW_PIXELS}px`,
      background: colour,
      color: textColourOn(colour),
    });
    element.tabIndex = -1;
    element.onfocus = () => element.matches(":focus-visible") && this.tellOf(box);
    element.onblur = hideTip;
    tipOnHover(element, () => describeBranch(branch));
    this.boxes.push(box);
    return box;
  }

  /** @param {FlameBox} box */
  tellOf({ element, branch }) {
    showTipAt(element, describeBranch(branch));
  }

  currentBox() {
    return this.boxes.find(({ branch }) => branch.node === this.current) || this.boxes[0];
  }

  /** @param {FlameBox} box */
  moveTo(box) {
    this.currentBox().element.tabIndex = -1;
    this.current = box.branch.node;
    box.element.tabIndex = 0;
    box.element.focus();
    this.tellOf(box);
  }

  /**
   * Enter and Space press the box, as any button.
   * @param {string} key
   * @returns {boolean} whether the key means anything here
   */
  press(key) {
    const box = this.currentBox();
    const row = this.boxes.filter((each) => each.row === box.row);
    /** @type {Record<string, FlameBox | null | undefined>} */
    const targets = {
      ArrowLeft: row[row.indexOf(box) - 1],
      ArrowRight: row[row.indexOf(box) + 1],
      ArrowUp: box.parent,
      ArrowDown: this.boxes.find(({ parent }) => parent === box),
    };
    if (key === "Escape" && this.zoomed) this.zoomTo(null);
    else if (key === "Escape") box.element.blur();
    else if (key in targets) this.moveTo(targets[key] || box);
    return key === "Escape" || key in targets;
  }
}
