// A layer's glomeruli or vessels and its likely misses, and the edits that settle one.

/** @import {Box, Edit, Element, Point, Ring, Shape} from "../../api.js" */
/** @import {Panel, Summary} from "../types.js" */
import { layerOf, REVIEWED } from "../../editing/classes.js";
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
import { ARTERIAL_COMPONENTS, ARTERIES, parseRing, summaryOf } from "../common/summary.js";

/**
 * @typedef {{ring: Ring, box: Box, centre: Point}} Outline
 * @typedef {Outline & {key: string, group: string, confidence: number}} Miss
 * @typedef {Outline & {key: string, group: string, uncertainty: number, label: string,
 *   layer: string, shape?: Shape, miss?: Miss, marks: Shape[], parts: Shape[],
 *   isSettled: boolean}} Entry
 *   It has a `shape` if it is outlined. Its `marks` accepted it, or rejected its `miss`.
 *   A vessel's `parts` are its lumen and intima.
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

/** The least certain come first, as in the queue. An edit keeps the order. Most likely misses of
 * vessels are tubules, so those come after the outlined ones.
 * @param {Panel} panel @param {string} layerName */
export function listEntries({ editing }, layerName) {
  const summary = summaryOf(editing.item);
  const layer = editing.layers().find(({ name }) => name === layerName);
  const areVessels = layerName === ARTERIES;
  const shapes = layer ? editing.shapes(layerName) : [];
  const parts = areVessels
    ? editing.shapes(ARTERIAL_COMPONENTS).filter((s) => isObject(s.element))
    : [];
  const reviewed = shapes.filter(({ element }) => element.group === REVIEWED);
  const points = reviewed.filter(({ element }) => element.type === "point");
  const regions = reviewed.filter(({ element }) => hasArea(element));
  const objects = shapes.filter(({ element }) => isObject(element));
  const listed = areVessels ? summary?.likely_vessels : summary?.likely_misses;
  const misses = layer?.isLoaded ? (listed ?? []).map(readMiss) : [];
  const isAllReviewed =
    Boolean(layer?.reviewIds.length) &&
    Boolean(summary?.layers.find(({ name }) => name === layerName)?.is_reviewed);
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
      ...{ ...outline, key: miss?.key ?? id, group, layer: layerName, shape, miss, marks },
      parts: parts.filter(({ element }) => isOver(shape, outlineOf(element).centre)),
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
    return {
      ...miss,
      layer: layerName,
      miss,
      marks,
      parts: [],
      uncertainty: miss.confidence,
      label,
      isSettled,
    };
  }

  const entries = [
    ...objects.map(outlined),
    ...misses.filter((m) => missOf.has(m)).map(unoutlined),
  ];
  const isLate = (/** @type {Entry} */ { miss }) => Number(areVessels && Boolean(miss));
  return entries.sort(
    (a, b) => isLate(a) - isLate(b) || b.uncertainty - a.uncertainty || a.box.top - b.box.top,
  );
}

/** The smallest entry under a point of the slide. @param {Entry[]} entries @param {Point} point */
export function entryAt(entries, point) {
  return entries
    .filter(({ ring }) => contains({ id: "", type: "polyline", closed: true, points: ring }, point))
    .sort((a, b) => areaOf(a.box) - areaOf(b.box))[0];
}

/** Accept it, in its own class or another. @param {Entry} entry @returns {Edit[]} */
export function accepting(entry, group = entry.group) {
  const { shape, ring, marks, centre, layer } = entry;
  if (!shape) {
    const added = { add: { ...polygon([ring]), group }, layer };
    return [...marks.map((mark) => ({ remove: mark })), added];
  }
  const changes = group === entry.group ? [] : [{ change: shape, set: { group } }];
  // The mark keeps it accepted if its class is changed back.
  const marked = entry.isSettled ? [] : [{ add: reviewedPoint(centre), layer }];
  return [...changes, ...marked];
}

/** Make a glomerulus a vessel, or the reverse. With no such layer yet, the next Rescore moves it.
 * @param {Entry} entry @param {string} group @param {string[]} layers @returns {Edit[]} */
export function moving(entry, group, layers) {
  const layer = layers.find((name) => name === layerOf(group)) ?? entry.layer;
  return [...rejecting(entry), { add: { ...polygon([entry.ring]), group }, layer }];
}

/** Say that nothing of its layer is there. @param {Entry} entry @returns {Edit[]} */
export function rejecting({ shape, miss, marks, parts, isSettled, layer }) {
  const removed = shape ? [shape, ...marks, ...parts].map((own) => ({ remove: own })) : [];
  const isOpen = miss && (shape || !isSettled);
  return isOpen ? [...removed, { add: reviewedRegion(cornersOf(miss.box)), layer }] : removed;
}
