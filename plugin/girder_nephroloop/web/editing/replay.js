// Make a change again, on the layer as it is now: for undo, for redo, and for an unsaved edit to a
// version that a job has just replaced. A new version has new ids, so shapes are found by place.

import { difference, isSame, patched } from "./changes.js";
import { isByModel, isMark, REVIEWED } from "./classes.js";
import { boxOf, overlapOf } from "./geometry.js";

/** @import {Element, Shape} from "../api.js" */
/** @import {Change} from "./changes.js" */

const SAME_OBJECT_OVERLAP = 0.6;
const OUTLINE_KEYS = ["points", "holes", "center", "radius", "width", "height", "rotation"];

/** Equal for an element and its copy in a later version. @param {Element} element */
export const fingerprintOf = (element) =>
  `${element.group} ${Object.values(boxOf(element)).map((side) => side.toFixed(1))}`;

/** The shape that stands for an element of another version.
 * @param {Element} element @param {Shape[]} shapes */
export function counterpart(element, shapes) {
  let best = null;
  let bestOverlap = SAME_OBJECT_OVERLAP;
  const box = boxOf(element);
  for (const shape of shapes) {
    const { id, group } = shape.element;
    if (id === element.id) return shape;
    const isSameGroup = group === element.group;
    if (!isSameGroup && (isMark(group) || isMark(element.group))) continue;
    const overlap = overlapOf(box, boxOf(shape.element)) + (isSameGroup ? 0.01 : 0);
    if (overlap > bestOverlap) [best, bestOverlap] = [shape, overlap];
  }
  return best;
}

/**
 * @param {Change} change
 * @param {Shape[]} shapes Its annotation's if that is still there, or else its layer's.
 * @param {string} homeId The annotation that takes what has no counterpart.
 * @returns {Change | null} Null if there is nothing left to do.
 */
export function replayed(change, shapes, homeId) {
  const { layer, before, after } = change;
  const isMoved = homeId !== change.annotationId;
  const sought = /** @type {Element} */ (before ?? after);
  const match = isMoved
    ? counterpart(sought, shapes)
    : shapes.find((shape) => shape.element.id === sought.id);
  const addition = after && { layer, annotationId: homeId, before: null, after };
  // In a new version the model may not propose what she corrected, and hers then stands alone.
  if (!match) return !before || isMoved ? addition : null;
  const { annotationId, element } = match;
  if (!after) return { layer, annotationId, before: element, after: null };
  if (!before && fingerprintOf(element) === fingerprintOf(after)) return null;
  if (!before && isMoved && !isByModel(element)) return addition;
  const isRedrawn = !before || OUTLINE_KEYS.some((key) => !isSame(before[key], after[key]));
  const result =
    !before || (isMoved && isRedrawn)
      ? { ...after, id: element.id }
      : patched(element, difference(before, after));
  if (difference(element, result).isEmpty) return null;
  return { layer, annotationId, before: element, after: result };
}

/** Whether it is a review, and the outlines under it are not those that she saw.
 * @param {Change} change @param {Shape[]} seen @param {Shape[]} now */
export function vouchesForUnseen({ before, after }, seen, now) {
  if (after?.group !== REVIEWED || before?.group === REVIEWED) return false;
  /** @param {Shape[]} shapes */
  const under = (shapes) =>
    shapes
      .map((shape) => shape.element)
      .filter((element) => !isMark(element.group) && overlapOf(boxOf(element), boxOf(after)))
      .map(fingerprintOf)
      .sort();
  return !isSame(under(seen), under(now));
}
