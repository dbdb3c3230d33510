// The folder's slides as rows of cells, to sort, show and save.

/** @import {Document, Figure} from "../types.js" */
import { isOutOfDate, signOffOf, summaryOf } from "../common/summary.js";
import { isViewable } from "./folder.js";

/**
 * @typedef {{text: string, value: number | string | null, status?: string, reason?: string}} Cell
 * @typedef {"failed" | "not segmented" | "out of date" | "to review" | "signed off"} State
 * @typedef {{item: Document, state: State, cells: Record<string, Cell>}} Row
 */

const FORMULA = /^[=+\-@\t\r]/;
const byText = new Intl.Collator(undefined, { numeric: true });

/** @param {Document} item @returns {string | undefined} */
const failureOf = (item) =>
  isViewable(item)
    ? item.meta?.nephroloop_failure?.reason
    : "The archive cannot show this file. It is damaged, still being converted, or not a slide.";

/** @param {Document} item @returns {State} */
function stateOf(item) {
  if (failureOf(item)) return "failed";
  if (!item.meta?.nephroloop) return "not segmented";
  if (isOutOfDate(item)) return "out of date";
  return signOffOf(item) ? "signed off" : "to review";
}

/** @param {string} text @returns {Cell} */
const textCell = (text) => ({ text, value: text || null });

/** @param {Figure} figure @returns {Cell} */
const figureCell = ({ text, value, status, is_provisional }) => ({
  text,
  value: Array.isArray(value) ? text : value,
  status: is_provisional ? "provisional" : value === null ? text : "",
  reason: status,
});

/** The columns' titles by key, and a row for each slide. @param {Document[]} slides */
export function tabulate(slides) {
  const figuresOf = (/** @type {Document} */ item) => summaryOf(item)?.figures ?? [];
  const gradesOf = (/** @type {Document} */ item) => summaryOf(item)?.grades ?? [];
  const figures = [...slides.flatMap(figuresOf), ...slides.flatMap(gradesOf)];
  const titles = new Map([
    ["name", "Slide"],
    ["state", "State"],
    ...figures.map(({ key, title }) => /** @type {const} */ ([key, title])),
    ["notes", "Notes"],
  ]);
  const rows = slides.map((item) => {
    const [state, signOff] = [stateOf(item), signOffOf(item)];
    const isCurrent = state === "to review" || state === "signed off";
    const flags = isCurrent ? summaryOf(item)?.flags.join(". ") : "";
    /** @type {Record<string, Cell>} */
    const cells = {
      name: textCell(item.name),
      state: textCell(state === "signed off" ? `signed off by ${signOff?.by}` : state),
      notes: textCell(failureOf(item) ?? flags ?? ""),
    };
    for (const figure of isCurrent ? [...figuresOf(item), ...gradesOf(item)] : []) {
      cells[figure.key] = figureCell(figure);
    }
    return { item, state, cells };
  });
  return { titles, rows };
}

/** Numbers sort as numbers, and empty cells go last. @param {Row[]} rows @param {string} key */
export function sorted(rows, key, direction = 1) {
  return rows.toSorted((first, second) => {
    const [a, b] = [first, second].map(({ cells }) => cells[key]?.value ?? null);
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    const areNumbers = typeof a === "number" && typeof b === "number";
    return direction * (areNumbers ? a - b : byText.compare(String(a), String(b)));
  });
}

/**
 * A figure has a column for its number and one for its status. Text is never a formula.
 * @param {Map<string, string>} titles @param {Row[]} rows
 */
export function toCsv(titles, rows) {
  const keys = [...titles.keys()];
  const hasStatus = (/** @type {string} */ key) => !["name", "state", "notes"].includes(key);
  const lines = [
    keys.flatMap((key) =>
      hasStatus(key) ? [key, `${key}_status`] : [key === "name" ? "slide" : key],
    ),
    ...rows.map(({ cells }) =>
      keys.flatMap((key) => [cells[key]?.value, ...(hasStatus(key) ? [cells[key]?.reason] : [])]),
    ),
  ];
  const field = (/** @type {unknown} */ value) =>
    typeof value === "string"
      ? `"${FORMULA.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`
      : String(value ?? "");
  // The byte order mark tells Excel that it is UTF-8.
  return `\ufeff${lines.map((line) => `${line.map(field).join(",")}\r\n`).join("")}`;
}
