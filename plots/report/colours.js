// The colours that scripts paint with, in the light theme and in the dark one. All are #rrggbb.
"use strict";

const DARK_THEME = matchMedia("(prefers-color-scheme: dark)");

/** @param {string} name of a colour in report.css */
function colourOf(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @param {string} colour */
function channelsOf(colour) {
  return [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
}

/**
 * @param {string} colour
 * @param {string} other
 * @param {number} share of the other, from 0 to 1
 */
function mixed(colour, other, share) {
  const others = channelsOf(other);
  const channels = channelsOf(colour).map((own, i) => Math.round(own + (others[i] - own) * share));
  return `#${channels.map((channel) => channel.toString(16).padStart(2, "0")).join("")}`;
}

/**
 * As WCAG defines it, from 0 to 1.
 * @param {string} colour
 */
function luminanceOf(colour) {
  const [red, green, blue] = channelsOf(colour).map(
    (channel) => ((channel / 255 + 0.055) / 1.055) ** 2.4
  );
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

/**
 * Black or white. Their contrasts are equal at a luminance of 0.179, where both are 4.6 to 1.
 * @param {string} background
 */
function textColourOn(background) {
  return luminanceOf(background) > 0.179 ? "#000000" : "#ffffff";
}

/**
 * The darkest of the palette would be lost on a dark page.
 * @param {number} category
 */
function categoryColour(category) {
  const { colour } = run.categories[category];
  return DARK_THEME.matches && luminanceOf(colour) < 0.1 ? mixed(colour, "#ffffff", 0.25) : colour;
}

/**
 * The colour of what isn't the subject.
 * @param {string} colour
 */
function faded(colour) {
  return mixed(colour, DARK_THEME.matches ? "#000000" : "#ffffff", 0.6);
}
