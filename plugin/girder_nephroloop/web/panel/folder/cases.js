// Which slides are of one case, as in nephroloop/scoring/cases.py. Slides with no scores count too.

/** @import {Document} from "../types.js" */
import { BIOPSY_KEYS, MISSING, PATIENT_KEYS, STAIN_ORDER } from "../../editing/class-table.js";
import { isViewable } from "./folder.js";

/** The first of those metadata, however its key is spelled. @param {Document} item @param {string[]} keys */
function given({ meta = {} }, keys) {
  const values = new Map(
    Object.keys(meta).map((key) => [key.toLowerCase().replace(/[^\p{L}\p{N}]/gu, ""), meta[key]]),
  );
  const found = keys.map((key) => values.get(key)).find((own) => own !== undefined && own !== null);
  const text = String(found ?? "").trim();
  return MISSING.includes(text.toLowerCase()) ? "" : text;
}

/** @param {Document} item @param {string[]} keys */
const idOf = (item, keys) =>
  given(item, keys)
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(/^0*(\d+)([.,]0+)?$/, "$1");

/** @param {Document} item */
export const hasCase = (item) => Boolean(given(item, BIOPSY_KEYS) || given(item, PATIENT_KEYS));

/** As she named it, or else as it was recognised. @param {Document} item @returns {string} */
export const stainOf = (item) =>
  given(item, ["stain"]) || item.meta?.nephroloop?.stain || item.name;

/** @param {Document} item */
function placeOf(item) {
  const place = STAIN_ORDER.indexOf(item.meta?.nephroloop?.stain ?? stainOf(item));
  return place < 0 ? STAIN_ORDER.length : place;
}

/** The slides of that one's case, with itself. @param {Document} item @param {Document[]} slides */
export function caseOf(item, slides) {
  const biopsy = idOf(item, BIOPSY_KEYS);
  const cuts = slides
    .map((own) => (own._id === item._id ? item : own))
    .filter((own) => isViewable(own) && idOf(own, BIOPSY_KEYS) === biopsy);
  const patients = new Set(cuts.map((own) => idOf(own, PATIENT_KEYS)).filter(Boolean));
  const patient = idOf(item, PATIENT_KEYS);
  return cuts
    .filter((own) => (biopsy && patients.size < 2) || idOf(own, PATIENT_KEYS) === patient)
    .sort((a, b) => placeOf(a) - placeOf(b));
}
