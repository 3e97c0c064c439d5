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
 * @param {string} classes
 * @param {() => void} act
 * @param {(string | Node)[]} children
 */
function makeButton(classes, act, ...children) {
  const button = make("button", classes, ...children);
  button.onclick = act;
  return button;
}

/**
 * A bar in a list, as a share of the list's longest.
 * @param {number} share
 * @param {string} [colour]
 */
function makeBar(share, colour = "") {
  const fill = make("span", "fill");
  fill.style.width = `${100 * share}%`;
  fill.style.background = fill.style.borderColor = colour;
  return make("span", "track", fill);
}

/**
 * An element with nothing to say takes no room.
 * @param {string} id
 * @param {string} text
 */
function showText(id, text) {
  byId(id).textContent = text;
  byId(id).hidden = !text;
}

/**
 * Keeps an element at its greatest height so far, so that what lies below holds still.
 * @param {HTMLElement} element
 */
function holdHeight(element) {
  element.style.minHeight = `${element.offsetHeight}px`;
}

/**
 * The pixels to draw in. An element may have none, as in a hidden frame.
 * @param {HTMLElement} element
 */
function widthOf(element) {
  return Math.max(element.clientWidth, 200);
}

/**
 * Such keys are the browser's.
 * @param {KeyboardEvent} event
 */
function hasModifier({ ctrlKey, metaKey, altKey }) {
  return ctrlKey || metaKey || altKey;
}
