// Fills in the page, and follows the rank selector, the keyboard, the window's width and the theme.
"use strict";

class Page {
  constructor() {
    this.selector = /** @type {HTMLSelectElement} */ (byId("rank"));
    this.selector.replaceChildren(...run.ranks.map(rankOption));
    this.selector.onchange = () => this.chooseRank(this.selector.selectedIndex);
    byId("rank-box").hidden = run.rankCount === 1;
    this.player = new Player(run.ranks[0]);
    this.width = 0;
  }

  /** @param {number} index in run.ranks */
  chooseRank(index) {
    this.selector.selectedIndex = index;
    this.player = new Player(run.ranks[index]);
    this.draw();
  }

  draw() {
    const { player } = this;
    const { rank } = player;
    /** @type {Visit} */
    const visit = (place, part, hole) => player.visit(place, part, hole);
    document.body.classList.toggle("timeless", isTimeless(rank));
    byId("player").hidden = rank.events === 0;
    showFigures(rank);
    showTroubledRanks(rank, (index) => this.chooseRank(index));
    showOverview(rank, visit);
    showTensorLists(rank, visit);
    showHoles(rank, visit);
    showOrigins(rank, visit);
    player.redraw();
  }

  /** A hidden page has no width, and is drawn once it has one. */
  drawIfResized() {
    if (this.width === document.body.clientWidth) return;
    this.width = document.body.clientWidth;
    if (this.width) this.draw();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.target === byId("step") || hasModifier(event)) return;
    if (event.key === "Escape") hideTip();
    if (this.player.press(event)) event.preventDefault();
  }
}

function start() {
  showVerdict();
  showAdvice();
  const page = new Page();
  page.drawIfResized();
  new ResizeObserver(() => page.drawIfResized()).observe(byId("width"));
  document.onkeydown = (event) => page.press(event);
  DARK_THEME.onchange = () => page.draw();
}

start();
