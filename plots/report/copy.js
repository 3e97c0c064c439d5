// Text to paste elsewhere, with a button that copies it.
"use strict";

const COPIED_MS = 2000;

/**
 * A page that is served over plain HTTP, or framed, may not have the clipboard. The text is then
 * selected, for the browser's older command or for the user to copy.
 * @param {HTMLElement} element
 * @returns {Promise<boolean>}
 */
async function copyTextOf(element) {
  try {
    await navigator.clipboard.writeText(element.textContent || "");
    return true;
  } catch {
    const selection = getSelection();
    if (selection) selection.selectAllChildren(element);
    return document.execCommand("copy");
  }
}

/** @param {string} text */
function makeCopyable(text) {
  const code = make("pre", "", text);
  const button = makeButton("copy", copy, "Copy");
  async function copy() {
    button.textContent = (await copyTextOf(code)) ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), COPIED_MS);
  }
  button.setAttribute("aria-live", "polite");
  return make("div", "copyable", code, button);
}
