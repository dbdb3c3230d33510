// What the tasks left for the panel in a slide's metadata.

/** @import {Box, Ring} from "../../api.js" */
/** @import {Document, Summary} from "../types.js" */

const FORMAT = 1;
export const GLOMERULI = "Glomeruli";
export const ARTERIES = "Arteries";
export const ARTERIAL_COMPONENTS = "Arterial components";

/** @param {Document} item @returns {Summary | null} */
export function summaryOf(item) {
  const summary = item.meta?.nephroloop_panel;
  return summary?.format === FORMAT ? summary : null;
}

/** Who signed the slide off and when, unless it has been edited since. @param {Document} item */
export const signOffOf = (item) => (isOutOfDate(item) ? null : summaryOf(item)?.sign_off);

/** The server marks the scores when an annotation is saved. @param {Document} item */
export const isOutOfDate = (item) => Boolean(item.meta?.nephroloop_out_of_date || !summaryOf(item));

/** @param {string} text "x,y x,y" @returns {Ring} */
export const parseRing = (text) => text.split(" ").map((point) => point.split(",").map(Number));

/** @param {string} text "left,top right,bottom" @returns {Box} */
export function parseBox(text) {
  const [[left, top], [right, bottom]] = parseRing(text);
  return { left, top, right, bottom };
}
