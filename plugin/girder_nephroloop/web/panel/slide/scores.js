// The scores with their status, and a switch for each layer.

/** @import {Figure, Panel} from "../types.js" */
/** @import {Rescoring} from "./rescoring.js" */
import { h } from "../common/dom.js";
import { isObject } from "../common/shapes.js";
import { GLOMERULI, summaryOf } from "../common/summary.js";
import { button, icon } from "../common/widgets.js";

/** @param {Panel} panel @param {Rescoring} rescoring */
export function scoresView({ editing }, rescoring) {
  const summary = summaryOf(editing.item);
  const { isOutOfDate, isUpdating } = rescoring;
  const late = isUpdating ? "updating" : "out of date";
  const retry = { kind: "link btn-xs", onclick: () => rescoring.retry() };
  const failure =
    isOutOfDate &&
    rescoring.error &&
    h("p.text-danger", {}, `Not scored. ${rescoring.error}`, button("rescore", retry, "Try again"));
  if (!summary) return failure || h("p.text-muted", {}, `The scores are ${late}.`);

  /** A count follows an edit at once. @param {Figure} figure */
  function textOf({ counts, value, text }) {
    if (!isOutOfDate || !counts || typeof value !== "number") return text;
    const outlines = editing
      .shapes(GLOMERULI)
      .filter(({ element }) => isObject(element) && counts.classes.includes(element.group ?? ""));
    return String(Math.max(0, value + outlines.length - counts.outlines));
  }

  /** @param {Figure} figure */
  function row(figure) {
    const own = figure.is_provisional ? "provisional" : figure.value === null ? "" : "final";
    const status = isOutOfDate ? late : own;
    return h(
      "tr",
      { key: figure.key, "data-figure": figure.key, "data-status": status, title: figure.status },
      h("th", {}, figure.title),
      figure.value === null
        ? h("td.text-muted", { colspan: 2 }, isOutOfDate ? late : figure.text)
        : [h("td", {}, textOf(figure)), h("td", {}, status === "final" ? icon("ok") : status)],
    );
  }

  const grades = summary.grades.map(({ title, text }) =>
    h("span", {}, `${title}: `, h("b", {}, text)),
  );
  return h(
    "div.nl-scores",
    { key: "scores", "aria-busy": String(isOutOfDate) },
    h("table", {}, h("tbody", {}, summary.figures.map(row))),
    grades.length > 0 && h("p.nl-grades", {}, grades, isOutOfDate && `(${late})`),
    summary.flags.map((flag) => h("p.text-warning", {}, icon("attention"), flag)),
    failure,
  );
}

/** @param {Panel} panel */
export function layersView({ editing }) {
  const reviews = summaryOf(editing.item)?.layers ?? [];
  const switches = editing.layers().map(({ name, isShown }) => {
    const review = reviews.find((layer) => layer.name === name)?.review;
    const props = {
      ...{ kind: "link btn-xs", role: "switch", "aria-checked": String(isShown), repeats: true },
      title: `${isShown ? "Hide" : "Show"} ${name}${review ? ` (${review})` : ""}`,
      onclick: () => editing.setShown(name, !isShown),
    };
    return button(`show-${name}`, props, icon(isShown ? "eye" : "eye-off"), name);
  });
  return h("div.nl-layers", { key: "layers" }, switches);
}
