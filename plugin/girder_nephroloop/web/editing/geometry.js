// The outline and extent of an element, whichever tool drew it.

/** @import {Box, Element, Point, Ring} from "../api.js" */

const ELLIPSE_VERTICES = 48;
const GRID_SIDE = 24;
/** @type {WeakMap<object, Box>} */
const boxes = new WeakMap();

/** @param {Partial<Element>} element @returns {Ring} Its outer ring: one vertex for a point. */
export function ringOf(element) {
  const { type, points, center, rotation = 0 } = element;
  if (points || !center) return points ?? [];
  if (type === "point") return [center];
  const [a, b] = [element.width, element.height].map((side) => side / 2 || element.radius || 0);
  const offsets =
    type === "rectangle"
      ? [-1, 1, 1, -1].map((side, corner) => [side * a, corner < 2 ? -b : b])
      : Array.from({ length: ELLIPSE_VERTICES }, (_, n) => {
          const angle = (2 * Math.PI * n) / ELLIPSE_VERTICES;
          return [a * Math.cos(angle), b * Math.sin(angle)];
        });
  const [cos, sin] = [Math.cos(rotation), Math.sin(rotation)];
  return offsets.map(([x, y]) => [center[0] + x * cos - y * sin, center[1] + x * sin + y * cos, 0]);
}

/** @param {Partial<Element>} element @returns {Box} */
export function boxOf(element) {
  let box = boxes.get(element);
  if (!box) {
    box = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };
    for (const [x, y] of ringOf(element)) {
      box.left = Math.min(box.left, x);
      box.top = Math.min(box.top, y);
      box.right = Math.max(box.right, x);
      box.bottom = Math.max(box.bottom, y);
    }
    boxes.set(element, box);
  }
  return box;
}

/** @param {Box} box @returns {Ring} */
export const cornersOf = ({ left, top, right, bottom }) => [
  [left, top, 0],
  [right, top, 0],
  [right, bottom, 0],
  [left, bottom, 0],
];

/** A box is a pixel wider than its extent, so that a point has an area. @param {Box} box */
export const areaOf = (box) =>
  Math.max(0, box.right - box.left + 1) * Math.max(0, box.bottom - box.top + 1);

/** The intersection over union of two boxes. @param {Box} a @param {Box} b */
export function overlapOf(a, b) {
  const shared = areaOf({
    left: Math.max(a.left, b.left),
    top: Math.max(a.top, b.top),
    right: Math.min(a.right, b.right),
    bottom: Math.min(a.bottom, b.bottom),
  });
  return shared && shared / (areaOf(a) + areaOf(b) - shared);
}

/** Whether a point is inside the element and outside its holes.
 * @param {Element} element @param {Point} point */
export function contains(element, { x, y }) {
  const box = boxOf(element);
  if (x < box.left || x > box.right || y < box.top || y > box.bottom) return false;
  if (element.points && !element.closed) return false;
  let isInside = false;
  for (const ring of [ringOf(element), ...(element.holes ?? [])]) {
    ring.forEach(([x1, y1], index) => {
      const [x2, y2] = ring[(index + 1) % ring.length];
      const isCrossed = y1 > y !== y2 > y && x < x1 + ((y - y1) * (x2 - x1)) / (y2 - y1);
      if (isCrossed) isInside = !isInside;
    });
  }
  return isInside;
}

/** Whether over half of one element lies in another, judged on a grid of points.
 * @param {Element} part @param {Element} whole */
export function isMostlyInside(part, whole) {
  const { left, top, right, bottom } = boxOf(part);
  if (!overlapOf(boxOf(part), boxOf(whole))) return false;
  const points = Array.from({ length: GRID_SIDE ** 2 }, (_, n) => ({
    x: left + ((right - left) * ((n % GRID_SIDE) + 0.5)) / GRID_SIDE,
    y: top + ((bottom - top) * (Math.floor(n / GRID_SIDE) + 0.5)) / GRID_SIDE,
  })).filter((point) => contains(part, point));
  return 2 * points.filter((point) => contains(whole, point)).length > points.length;
}
