// The folder as a table, in a dialog.

/** @import {Panel} from "../types.js" */
/** @import {Row, State} from "./rows.js" */
import { activity } from "../common/activity.js";
import { h } from "../common/dom.js";
import { button, counted, icon } from "../common/widgets.js";
import { isViewable } from "./folder.js";
import { sorted, tabulate, toCsv } from "./rows.js";

const RELOAD_MS = 3_000;
// A job's form is one argument of a command, which Linux limits to 128 kB.
const MOST_SLIDES = 2_000;

export class FolderTable {
  #order = { key: "name", direction: 1 };
  #panel;

  /** @param {Panel} panel */
  constructor(panel) {
    this.#panel = panel;
    this.dialog = Object.assign(document.createElement("dialog"), { className: "nl-dialog" });
    this.dialog.onclick = ({ target }) => target === this.dialog && this.dialog.close();
    this.dialog.onkeydown = (event) => event.stopPropagation(); // The viewer has keys of its own.
    document.body.append(this.dialog);
    const reload = () => this.dialog.open && this.#activity.isRunning && panel.folder.load();
    const timer = setInterval(reload, RELOAD_MS);
    panel.signal.addEventListener("abort", () => {
      clearInterval(timer);
      this.dialog.remove();
    });
  }

  get #activity() {
    return activity("The folder", this.#panel.folder.id);
  }

  open() {
    this.dialog.showModal();
    this.#panel.folder.load();
    this.#panel.update();
  }

  /** @param {string} key */
  #sortBy(key) {
    this.#order = { key, direction: key === this.#order.key ? -this.#order.direction : 1 };
    this.#panel.update();
  }

  /** @param {string} text */
  #download(text) {
    const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
    const download = `${this.#panel.folder.document?.name}.csv`;
    Object.assign(document.createElement("a"), { href, download }).click();
    URL.revokeObjectURL(href);
  }

  /** A button that runs a task on the slides in some states. @param {Row[]} rows @param {State[]} states */
  #runButton(rows, states, task = "", label = "") {
    const items = rows.flatMap(({ item, state }) =>
      states.includes(state) && isViewable(item) ? item : [],
    );
    const [first] = items;
    const form = {
      more_items: items
        .slice(0, MOST_SLIDES)
        .map(({ _id }) => _id)
        .join(","),
    };
    const props = {
      kind: "primary btn-sm",
      disabled: !this.#panel.viewer.canEdit || this.#activity.isRunning,
      onclick: () => first && this.#activity.run(task, first, form),
    };
    return first && button(task, props, label.replace("N", counted(items.length, "slide")));
  }

  /** @param {Row} row @param {string[]} keys */
  #row({ item, state, cells }, keys) {
    const { viewer } = this.#panel;
    const open = (/** @type {MouseEvent} */ event) => {
      event.preventDefault();
      this.dialog.close();
      viewer.open(item._id);
    };
    const cell = (/** @type {string} */ key) => {
      const { text = "", status, reason } = cells[key] ?? {};
      const content =
        key === "name" && isViewable(item)
          ? h("a", { href: `#?image=${item._id}`, onclick: open }, text)
          : text;
      const props = { "data-column": key, "data-status": status, title: reason };
      return h("td", props, content);
    };
    const kind = state === "failed" ? "danger" : item._id === viewer.itemId && "info";
    return h("tr", { key: item._id, class: kind }, keys.map(cell));
  }

  view() {
    if (!this.dialog.open) return null;
    const { folder } = this.#panel;
    const { titles, rows: unsorted } = tabulate(folder.slides);
    const { key: sortedBy, direction } = this.#order;
    const rows = sorted(unsorted, sortedBy, direction);
    const heads = [...titles].map(([key, title]) => {
      const arrow = key === sortedBy && icon(direction > 0 ? "up-dir" : "down-dir");
      const props = { kind: "link btn-xs", repeats: true, onclick: () => this.#sortBy(key) };
      return h("th", {}, button(`sort-${key}`, props, title, arrow));
    });
    const close = { kind: "link close", title: "Close", onclick: () => this.dialog.close() };
    const download = { kind: "default btn-sm", onclick: () => this.#download(toCsv(titles, rows)) };
    return [
      h(
        "div.modal-header",
        {},
        button("close", close, "×"),
        h("h4.modal-title", {}, folder.document?.name ?? "Loading…"),
      ),
      h(
        "div.modal-body",
        {},
        folder.error && h("p.text-danger", {}, folder.error),
        h(
          "table.table.table-condensed.table-hover",
          {},
          h("thead", {}, h("tr", {}, heads)),
          h(
            "tbody",
            {},
            rows.map((row) => this.#row(row, [...titles.keys()])),
          ),
        ),
      ),
      h(
        "div.modal-footer",
        {},
        this.#activity.view(),
        h(
          "span.pull-left.text-muted",
          {},
          "* Provisional: not yet reviewed. For research use only.",
        ),
        this.#runButton(rows, ["not segmented", "failed"], "Segment", "Segment N"),
        this.#runButton(rows, ["out of date"], "Rescore", "Update N"),
        button("download", download, icon("download"), "Download CSV"),
      ),
    ];
  }
}
