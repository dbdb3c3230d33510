// The open slide's folder: its slides, models and other items, as they were last read.

/** @import {Document} from "../types.js" */
import { LABEL_SUFFIXES, SLIDE_SUFFIXES } from "../../editing/class-table.js";
import { request } from "../../rest.js";

const byName = new Intl.Collator(undefined, { numeric: true });

/** Whether the viewer can open it. @param {Document} item */
export const isViewable = (item) => Boolean(item.largeImage?.fileId && !item.largeImage.expected);

export class Folder {
  /** @type {Document | null} */
  document = null;
  /** @type {Document[]} */
  items = [];
  /** @type {Document[]} Those of the items that are not slides. */
  files = [];
  /** @type {Set<string>} The slides that were opened in this page, which the queue puts last. */
  visited = new Set();
  error = "";
  onChange = () => {};
  #loads = 0;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
  }

  async load() {
    const load = ++this.#loads;
    try {
      const [document, items, files] = await Promise.all([
        request("GET", `folder/${this.id}`),
        request("GET", "item", { query: { folderId: this.id, limit: 0 } }),
        request("GET", `nephroloop/folder/${this.id}/files`),
      ]);
      if (load < this.#loads && this.document) return;
      [this.document, this.items, this.files, this.error] = [document, items, files, ""];
      this.items.sort((a, b) => byName.compare(a.name, b.name));
    } catch (error) {
      this.error = /** @type {Error} */ (error).message;
    }
    this.onChange();
  }

  /** @param {Document | undefined} item */
  filesOf(item) {
    return this.files.filter(({ itemId }) => itemId === item?._id);
  }

  /** With those that the archive cannot show, and without masks, which it takes for images. */
  get slides() {
    return this.items.filter(({ name, largeImage }) => {
      const isNamed = (/** @type {string} */ suffix) => name.toLowerCase().endsWith(suffix);
      return (largeImage || SLIDE_SUFFIXES.some(isNamed)) && !LABEL_SUFFIXES.some(isNamed);
    });
  }

  /** The newest first. */
  get models() {
    const models = this.items.filter((item) => item.meta?.nephroloop_model);
    return models.sort((a, b) => b.created.localeCompare(a.created));
  }
}
