// The layers that the gallery shows, one at a time: their words, and the keys of their classes.

import { hotkeyOf } from "../../editing/classes.js";
import { ARTERIES, GLOMERULI } from "../common/summary.js";

/** @type {Record<string, {one: string, many: string}>} */
export const NOUNS = {
  [GLOMERULI]: { one: "glomerulus", many: "glomeruli" },
  [ARTERIES]: { one: "vessel", many: "vessels" },
};

/** The viewer has no letter left for these. @type {Record<string, string>} */
const GALLERY_KEYS = { arteriole: ".", "arteriosclerotic artery": "⇧ y" };

/** @type {Record<string, string>} */
export const MEANINGS = {
  artery: "about 70 µm wide or more, with two or more layers of muscle",
  "arteriosclerotic artery": "its intima is at least as thick as its media",
};

/** @param {string} group */
export const keyOf = (group) => GALLERY_KEYS[group] ?? hotkeyOf(group);

/** @param {string[]} groups @param {KeyboardEvent} event */
export function groupFor(groups, { key, shiftKey }) {
  const withKey = (/** @type {string} */ own) => groups.find((group) => keyOf(group) === own);
  return (shiftKey && withKey(`⇧ ${key.toLowerCase()}`)) || withKey(key.toLowerCase());
}
