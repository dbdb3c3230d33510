// Boxes, rings and the elements that the panel draws.

/** @import {Box, Element, Point, Ring} from "../../api.js" */
import { isMark, REVIEWED, styleOf } from "../../editing/classes.js";
import { boxOf } from "../../editing/geometry.js";

const MARK = {
  group: REVIEWED,
  // In the colour of their group, so many marks would hide the tissue.
  lineColor: "rgba(0, 190, 190, 0.25)",
  lineWidth: 1,
  // The tasks then never take one for an outline that was moved to this group.
  user: { panel: true },
};

/** A lab's own class has the colour that its shapes have. @param {string} group @param {Element} [like] */
export const colourOf = (group, like) => styleOf(group)?.lineColor ?? like?.lineColor ?? "#000";

/** Whether it outlines something, unlike a mark, a point or a line. @param {Element} element */
export const isObject = (element) => hasArea(element) && !isMark(element.group);

/** @param {Element} element */
export const hasArea = ({ type, closed }) =>
  type === "polyline" ? Boolean(closed) : ["rectangle", "circle", "ellipse"].includes(type);

/** @param {Ring[]} rings The outer one, and any holes. @returns {Partial<Element>} */
export function polygon(rings) {
  const round = (/** @type {number} */ at) => Math.round(at * 100) / 100;
  const [points, ...holes] = rings.map((ring) => ring.map(([x, y]) => [round(x), round(y), 0]));
  return { type: "polyline", closed: true, points, ...(holes.length ? { holes } : {}) };
}

/** Says that all that lies in the ring is right. @param {Ring} ring */
export const reviewedRegion = (ring) => ({ ...polygon([ring]), ...MARK });

/** Accepts the object that it lies on. @param {Point} point @returns {Partial<Element>} */
export const reviewedPoint = ({ x, y }) => ({
  type: "point",
  center: [Math.round(x), Math.round(y), 0],
  ...MARK,
});

/** @param {Point} centre @param {number} radius @returns {Ring} */
export const circle = ({ x, y }, radius, sides = 24) =>
  Array.from({ length: sides }, (_, side) => {
    const angle = (2 * Math.PI * side) / sides;
    return [x + radius * Math.cos(angle), y + radius * Math.sin(angle)];
  });

/** @param {Ring} ring */
export const boxAround = (ring) => boxOf({ points: ring });

/** @param {Box} box @returns {Point} */
export const centreOf = (box) => ({ x: (box.left + box.right) / 2, y: (box.top + box.bottom) / 2 });

/** A square `factor` times as wide as the box, and at least `least`. @param {Box} box */
export function squareAround(box, factor = 1, least = 0) {
  const { x, y } = centreOf(box);
  const half = Math.max(least, factor * Math.max(box.right - box.left, box.bottom - box.top)) / 2;
  return { left: x - half, top: y - half, right: x + half, bottom: y + half };
}

/** @param {Box} outer @param {Box} inner */
export const covers = (outer, inner, slack = 1) =>
  outer.left <= inner.left + slack &&
  outer.top <= inner.top + slack &&
  outer.right >= inner.right - slack &&
  outer.bottom >= inner.bottom - slack;

/** @param {Box} a @param {Box} b */
export const isSameBox = (a, b) => covers(a, b) && covers(b, a);

/** @param {Box} a @param {Box} b */
export const overlaps = (a, b) =>
  a.left <= b.right && b.left <= a.right && a.top <= b.bottom && b.top <= a.bottom;

/** A point inside a ring of any shape: the middle of its widest run at half height. @param {Ring} ring */
export function pointInside(ring) {
  const { x, y } = centreOf(boxAround(ring));
  const crossings = ring
    .flatMap(([x1, y1], index) => {
      const [x2, y2] = ring[(index + 1) % ring.length];
      return y1 > y === y2 > y ? [] : [x1 + ((y - y1) * (x2 - x1)) / (y2 - y1)];
    })
    .sort((a, b) => a - b);
  const runs = crossings.flatMap((at, index) => (index % 2 ? [[crossings[index - 1], at]] : []));
  const [from, to] = runs.sort((a, b) => b[1] - b[0] - (a[1] - a[0]))[0] ?? [x, x];
  return { x: (from + to) / 2, y };
}
