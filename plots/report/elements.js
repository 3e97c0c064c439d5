// Making elements. Text only ever goes in as text, since names come from the user's files.
"use strict";

/** @param {string} id */
function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no element ${id}`);
  return found;
}

/**
 * @param {string} tag
 * @param {string} classes
 * @param {(string | Node)[]} children
 */
function make(tag, classes, ...children) {
  const element = document.createElement(tag);
  element.className = classes;
  element.append(...children);
  return element;
}

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string} [text]
 */
function addShape(parent, tag, attributes, text) {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, String(value));
  if (text) shape.textContent = text;
  return parent.appendChild(shape);
}

/**
 * A line of a key.
 * @param {string} look a class of .swatch, or a colour
 * @param {string} label
 * @param {number} [bytes]
 */
function keyItem(look, label, bytes) {
  const isColour = look.startsWith("#");
  const swatch = make("span", isColour ? "swatch" : `swatch ${look}`);
  if (isColour) swatch.style.background = look;
  return make(
    "li",
    "",
    swatch,
    label,
    make("span", "value", bytes === undefined ? "" : sizeText(bytes))
  );
}

/**
 * Shows lines beside the pointer, inside the window; without lines it hides them.
 * @param {MouseEvent} pointer
 * @param {string[]} lines
 */
function showTip(pointer, lines) {
  const tip = byId("tip");
  tip.hidden = lines.length === 0;
  tip.replaceChildren(...lines.map((line) => make("p", "", line)));
  tip.style.left = "0";
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const below = pointer.clientY + 18 + tip.offsetHeight < window.innerHeight;
  tip.style.left = `${Math.max(8, Math.min(pointer.clientX + 12, room))}px`;
  tip.style.top = `${Math.max(0, pointer.clientY + (below ? 18 : -tip.offsetHeight - 12))}px`;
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
    if (pointer.pointerType === "mouse") showTip(pointer, []);
  };
}
