// A glomerulus's lesions. Its class records them, and it can have both sclerosis and a crescent.

import { h } from "../common/dom.js";
import { button, kbd, swatch } from "../common/widgets.js";

const SEGMENTAL = "segmentally sclerotic glomerulus";
const CRESCENT = / with (active |fibrous )?crescent$/;

/** Oxford C counts the active ones: those that are cellular or fibrocellular. */
const CRESCENTS = [
  { key: "h", name: "active crescent", title: "It has a cellular or fibrocellular crescent" },
  { key: "j", name: "fibrous crescent", title: "It has a fibrous crescent" },
];

/** The class after a class's key. Segmental sclerosis leaves a crescent as it is.
 * @param {string} before @param {string} chosen */
export const reclassified = (before, chosen) =>
  chosen === SEGMENTAL ? SEGMENTAL + (before.match(CRESCENT)?.[0] ?? "") : chosen;

/** Whether a glomerulus counts on a class's button. @param {string} group @param {string} chosen */
export const countsAs = (group, chosen) => group === reclassified(group, chosen);

/** @param {string} before @param {string} crescent */
const withCrescent = (before, crescent) =>
  `${countsAs(before, SEGMENTAL) ? SEGMENTAL : "glomerulus"} with ${crescent}`;

/** How a key changes a class, if it is a crescent's. @param {string} key */
export function crescentKey(key) {
  const crescent = CRESCENTS.find((own) => own.key === key);
  return crescent && ((/** @type {string} */ before) => withCrescent(before, crescent.name));
}

/** Whether the keys of crescents stand for this class. @param {string} group */
export const hasTypedCrescent = (group) => Boolean(group.match(CRESCENT)?.[1]);

/**
 * @param {string[]} groups The class of each outlined glomerulus.
 * @param {boolean} disabled @param {(change: (before: string) => string) => void} onChoose
 */
export const crescentButtons = (groups, disabled, onChoose) =>
  CRESCENTS.map(({ key, name, title }) => {
    const count = groups.filter((group) => group === withCrescent(group, name)).length;
    const onclick = () => onChoose((before) => withCrescent(before, name));
    const parts = [kbd(key), swatch(withCrescent("", name)), name, h("b", {}, count)];
    return button(name, { title, disabled, onclick }, parts);
  });
