// Links to what the other tasks wrote, for this slide and for its folder.

/** @import {Document, Panel} from "../types.js" */
import { apiUrl, request } from "../../rest.js";
import { h } from "../common/dom.js";
import { icon, link } from "../common/widgets.js";

const RESULT = /\.(html|csv|xlsx|json|geojson|xml|zip|mask\.png)$/i;
// A folder's items without one of these are the user's own: tables, label files and settings.
const FOLDER_RESULT = /\.html$|^Outlines of .*\.zip$/;

/** @param {Document} item @returns {Promise<Document[]>} */
export const filesOf = (item) =>
  request("GET", `item/${item._id}/files`, { query: { limit: 0, sort: "_id" } });

/** @param {Document} file */
export function addressOf({ _id, name }) {
  const shown = name.endsWith(".html") ? { contentDisposition: "inline" } : undefined;
  return new URL(apiUrl(`file/${_id}/download`, shown), document.baseURI).href;
}

export class Results {
  /** @type {Document[]} */
  #own = [];
  #panel;

  /** @param {Panel} panel */
  constructor(panel) {
    this.#panel = panel;
  }

  async load() {
    this.#own = await filesOf(this.#panel.editing.item).catch(() => this.#own);
    this.#panel.update();
  }

  view() {
    const { folder } = this.#panel;
    const byItem = Map.groupBy(folder.files, ({ itemId }) => itemId);
    const others = folder.items
      .filter((item) => !item.meta?.nephroloop_model)
      .map((item) => ({ title: item.name, files: byItem.get(item._id) ?? [] }))
      .filter(({ files }) => files.some(({ name }) => FOLDER_RESULT.test(name)));
    // An item with one file is named as that file is, and needs no heading.
    const single = others.filter(({ files }) => files.length === 1);
    const groups = [
      { title: "This slide", files: this.#own },
      { title: "The folder", files: single.flatMap(({ files }) => files) },
      ...others.filter((group) => !single.includes(group)),
    ];
    return h(
      "div.nl-scroll.nl-results",
      { key: "results" },
      folder.error && h("p.text-danger", {}, folder.error),
      groups.map(({ title, files }) => {
        const rows = files.filter(({ name }) => RESULT.test(name)).map(row);
        return rows.length > 0 && [h("h5", {}, title), h("ul.list-unstyled", {}, rows)];
      }),
      h(
        "p.text-muted",
        {},
        "The report appears here, and so do the results of the tasks under Analyses, " +
          "such as Measure, Export, Queue, Classify, Agree and Outcome.",
      ),
    );
  }
}

/** @param {Document} file */
const row = (file) =>
  h(
    "li",
    {},
    link(addressOf(file), icon(file.name.endsWith(".html") ? "doc-text" : "download"), file.name),
  );
