// A change to one element, and the form in which the server takes it.

/** @import {Element} from "../api.js" */

/** @typedef {{layer: string | null, annotationId: string, before: Element | null,
 *   after: Element | null}} Change */
/** @typedef {{id: string, add?: Element, remove?: true, set?: Record<string, any>,
 *   unset?: string[]}} Patch */

export function newId() {
  const bytes = crypto.getRandomValues(new Uint8Array(12));
  return [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** @param {any} a @param {any} b */
export const isSame = (a, b) => a === b || JSON.stringify(a) === JSON.stringify(b);

/** Without the empty values that the viewer's tools leave, and the server refuses.
 * @param {Record<string, any>} fields @returns {Element} */
export function cleaned(fields) {
  const kept = Object.entries(fields).filter(([key, value]) => {
    if (key === "label") return value?.value;
    return value !== undefined && !((key === "pattern" || key === "group") && !value);
  });
  return /** @type {Element} */ (Object.fromEntries(kept));
}

/** @param {Record<string, any>} before @param {Record<string, any>} after */
export function difference(before, after) {
  const changed = Object.entries(after).filter(([key, value]) => !isSame(before[key], value));
  const unset = Object.keys(before).filter((key) => !(key in after));
  return { set: Object.fromEntries(changed), unset, isEmpty: !changed.length && !unset.length };
}

/** Only the fields that differ are sent, so that her class and his outline can both stand.
 * @param {Change} change @returns {Patch} */
export function toPatch({ before, after }) {
  if (!after) return { id: /** @type {Element} */ (before).id, remove: true };
  if (!before) return { id: after.id, add: after };
  const { set, unset } = difference(before, after);
  return { id: after.id, set, unset };
}

/** @param {Element} element @param {Pick<Patch, "set" | "unset">} patch @returns {Element} */
export function patched(element, { set, unset = [] }) {
  const result = { ...element, ...set, id: element.id };
  for (const key of unset) delete (/** @type {Record<string, any>} */ (result)[key]);
  return result;
}

/** As the server does it. @param {Map<string, Element>} elements @param {Patch} patch */
export function applyPatch(elements, patch) {
  const element = elements.get(patch.id);
  if (patch.add) elements.set(patch.id, patch.add);
  else if (patch.remove) elements.delete(patch.id);
  else if (element) elements.set(patch.id, patched(element, patch));
}

/** @param {Change[]} changes @returns {Change[]} */
export const inverted = (changes) =>
  changes.map((change) => ({ ...change, before: change.after, after: change.before })).reverse();
