// Join and cut areas, with the clipper that the viewer's own brush uses.

/** @import {Element, Ring} from "../../api.js" */
import { ringOf } from "../../editing/geometry.js";

/** @typedef {Ring[][]} Area Polygons, each with its outer ring first. */

/** @param {"union" | "difference" | "intersect"} operation @param {Area} a @param {Area} b */
export function combine(operation, a, b) {
  const area = /** @type {Area} */ (geo.util.polyops[operation](a, b, { style: "flat-listlist" }));
  return area.filter((rings) => rings.length && ringSize(rings[0]) > 1);
}

/** @param {Ring} ring */
function ringSize(ring) {
  const twice = ring.reduce((sum, [x, y], index) => {
    const [nextX, nextY] = ring[(index + 1) % ring.length];
    return sum + x * nextY - nextX * y;
  }, 0);
  return Math.abs(twice) / 2;
}

/** @param {Element} element @returns {Area} */
export const polygonsOf = (element) => [
  [ringOf(element), ...(element.holes ?? [])].map((ring) => ring.map(([x, y]) => [x, y])),
];
