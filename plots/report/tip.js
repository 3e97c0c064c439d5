// The lines that appear beside the pointer, or beside what the keyboard has chosen.
"use strict";

function hideTip() {
  byId("tip").hidden = true;
}

/**
 * Keeps it inside the window. Without lines it hides it.
 * @param {{x: number, y: number}} point in the window
 * @param {string[]} lines
 */
function showTip({ x, y }, lines) {
  const tip = byId("tip");
  tip.hidden = lines.length === 0;
  tip.replaceChildren(...lines.map((line) => make("p", "", line)));
  tip.style.left = "0";
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const below = y + 18 + tip.offsetHeight < window.innerHeight;
  tip.style.left = `${Math.max(8, Math.min(x + 12, room))}px`;
  tip.style.top = `${window.scrollY + Math.max(0, y + (below ? 18 : -tip.offsetHeight - 14))}px`;
}

/**
 * @param {HTMLElement} element
 * @param {string[]} lines
 */
function showTipAt(element, lines) {
  const { left, top, height } = element.getBoundingClientRect();
  showTip({ x: left, y: top + height / 2 }, lines);
}

/**
 * @param {HTMLElement} element
 * @param {(x: number, y: number) => string[]} describe from the element's top left
 */
function tipOnHover(element, describe) {
  element.onpointermove = element.onpointerdown = (pointer) => {
    const box = element.getBoundingClientRect();
    showTip(pointer, describe(pointer.clientX - box.left, pointer.clientY - box.top));
  };
  element.onpointerleave = (pointer) => {
    if (pointer.pointerType === "mouse") hideTip();
  };
}
