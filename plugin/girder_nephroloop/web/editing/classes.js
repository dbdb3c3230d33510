// The layers and classes that nephroloop knows by name.

import { CLASSES } from "./class-table.js";

export const REVIEWED = "reviewed";
export const MARKS = [REVIEWED, "ignore"];
export const LAYERS = [...new Set(CLASSES.flatMap(({ layer }) => layer ?? []))];
/** Those of separate objects, and not of areas. */
export const COUNTED_LAYERS = ["Glomeruli", "Tubules", "Arteries"];
const BY_NAME = new Map(CLASSES.map((row) => [row.name, row]));

/** @param {string} layer */
export const classesOf = (layer) =>
  CLASSES.filter((row) => row.layer === layer).map((row) => row.name);

/** A lab's subclass, such as "glomerulus > crescentic", is in its parent's layer.
 * @param {string | undefined} group */
export const layerOf = (group) => BY_NAME.get(group?.split(" > ")[0] ?? "")?.layer ?? null;

/** An annotation such as "IFTA by Ann" is one rater's opinion, and no correction.
 * @param {string} name */
export const isRating = (name) =>
  LAYERS.some((layer) => name.toLowerCase().startsWith(`${layer.toLowerCase()} by `));

/** @param {string | undefined} group */
export const styleOf = (group) => BY_NAME.get(group ?? "")?.style;

/** @param {string} group */
export const hotkeyOf = (group) => BY_NAME.get(group)?.hotkey ?? null;

/** @param {string | undefined} group */
export const isMark = (group) => MARKS.includes(group ?? "");

/** @param {{user?: Record<string, any>}} element */
export const isByModel = (element) => element.user?.confidence !== undefined;
