// The slide's glomeruli and likely misses, and the edits that settle one.

/** @import {Box, Edit, Element, Point, Ring, Shape} from "../../api.js" */
/** @import {Panel, Summary} from "../types.js" */
import { REVIEWED } from "../../editing/classes.js";
import { areaOf, contains, cornersOf, ringOf } from "../../editing/geometry.js";
import {
  boxAround,
  hasArea,
  isObject,
  isSameBox,
  pointInside,
  polygon,
  reviewedPoint,
  reviewedRegion,
} from "../common/shapes.js";
import { GLOMERULI, parseRing, summaryOf } from "../common/summary.js";

/**
 * @typedef {{ring: Ring, box: Box, centre: Point}} Outline
 * @typedef {Outline & {key: string, group: string, confidence: number}} Miss
 * @typedef {Outline & {key: string, group: string, uncertainty: number, label: string,
 *   shape?: Shape, miss?: Miss, marks: Shape[], isSettled: boolean}} Entry
 *   It has a `shape` if it is outlined. Its `marks` accepted it, or rejected its `miss`.
 */

/** @type {WeakMap<Element, Outline>} */
const outlines = new WeakMap();

/** @param {Element} element */
function outlineOf(element) {
  let outline = outlines.get(element);
  if (!outline) {
    const ring = ringOf(element);
    outline = { ring, box: boxAround(ring), centre: pointInside(ring) };
    outlines.set(element, outline);
  }
  return outline;
}

/** @param {Shape} shape @param {Point} point */
const isOver = ({ element }, point) => contains(element, point);

/** @param {Summary["likely_misses"][number]} listed @returns {Miss} */
function readMiss({ ring: text, centre, group, confidence }) {
  const [ring, [[x, y]]] = [parseRing(text), parseRing(centre)];
  return { key: centre, ring, box: boxAround(ring), centre: { x, y }, group, confidence };
}

/** The least certain come first, as in the queue. An edit keeps the order. @param {Panel} panel */
export function listGlomeruli({ editing }) {
  const shapes = editing.shapes(GLOMERULI);
  const summary = summaryOf(editing.item);
  const layer = editing.layers().find(({ name }) => name === GLOMERULI);
  const reviewed = shapes.filter(({ element }) => element.group === REVIEWED);
  const points = reviewed.filter(({ element }) => element.type === "point");
  const regions = reviewed.filter(({ element }) => hasArea(element));
  const objects = shapes.filter(({ element }) => isObject(element));
  const misses = layer?.isLoaded ? (summary?.likely_misses ?? []).map(readMiss) : [];
  const isAllReviewed =
    Boolean(layer?.reviewIds.length) &&
    Boolean(summary?.layers.find(({ name }) => name === GLOMERULI)?.is_reviewed);
  const isInReviewed = (/** @type {Outline} */ { centre }) =>
    isAllReviewed || regions.some((region) => isOver(region, centre));

  /** @type {Map<Shape | Miss, Miss>} Each miss, by the outline that it became or by itself. */
  const missOf = new Map();
  for (const miss of misses) missOf.set(objects.find((s) => isOver(s, miss.centre)) ?? miss, miss);

  /** @param {Shape} shape @returns {Entry} */
  function outlined(shape) {
    const { id, group = "", user } = shape.element;
    const [outline, miss] = [outlineOf(shape.element), missOf.get(shape)];
    const isOn = (/** @type {number[]} */ [x, y]) => isOver(shape, { x, y });
    const marks = points.filter(({ element }) => isOn(element.center ?? []));
    const isProposed = typeof user?.confidence === "number";
    const percent = `${Math.round(100 * user?.confidence)}%`;
    return {
      ...{ ...outline, key: miss?.key ?? id, group, shape, miss, marks },
      uncertainty: isProposed
        ? user.undecided
          ? 1
          : 1 - user.confidence
        : (miss?.confidence ?? 0),
      label: isProposed ? (user.undecided ? "undecided" : percent) : "",
      isSettled: !isProposed || marks.length > 0 || isInReviewed(outline),
    };
  }

  /** @param {Miss} miss @returns {Entry} */
  function unoutlined(miss) {
    const marks = regions.filter(({ element }) => isSameBox(outlineOf(element).box, miss.box));
    const isSettled = isInReviewed(miss);
    const label = isSettled ? "not counted" : "missed?";
    return { ...miss, miss, marks, uncertainty: miss.confidence, label, isSettled };
  }

  const entries = [
    ...objects.map(outlined),
    ...misses.filter((m) => missOf.has(m)).map(unoutlined),
  ];
  return entries.sort((a, b) => b.uncertainty - a.uncertainty || a.box.top - b.box.top);
}

/** The smallest entry under a point of the slide. @param {Entry[]} entries @param {Point} point */
export function entryAt(entries, point) {
  return entries
    .filter(({ ring }) => contains({ id: "", type: "polyline", closed: true, points: ring }, point))
    .sort((a, b) => areaOf(a.box) - areaOf(b.box))[0];
}

/** Accept it, in its own class or another. @param {Entry} entry @returns {Edit[]} */
export function accepting(entry, group = entry.group) {
  const { shape, ring, marks, centre } = entry;
  if (!shape) {
    const added = { add: { ...polygon([ring]), group }, layer: GLOMERULI };
    return [...marks.map((mark) => ({ remove: mark })), added];
  }
  const changes = group === entry.group ? [] : [{ change: shape, set: { group } }];
  // The mark keeps it accepted if its class is changed back.
  const marked = entry.isSettled ? [] : [{ add: reviewedPoint(centre), layer: GLOMERULI }];
  return [...changes, ...marked];
}

/** Say that no glomerulus is there. @param {Entry} entry @returns {Edit[]} */
export function rejecting({ shape, miss, marks, isSettled }) {
  const removed = shape ? [shape, ...marks].map((own) => ({ remove: own })) : [];
  const isOpen = miss && (shape || !isSettled);
  return isOpen
    ? [...removed, { add: reviewedRegion(cornersOf(miss.box)), layer: GLOMERULI }]
    : removed;
}
