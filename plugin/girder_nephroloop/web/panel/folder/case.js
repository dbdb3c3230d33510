// The slides of the open slide's case: a button for each stain, and the case's report.

/** @import {Panel} from "../types.js" */
/** @import {Outliner} from "../slide/outliner.js" */
import { STAIN_ORDER } from "../../editing/class-table.js";
import { request } from "../../rest.js";
import { whenAllSaved } from "../../viewer/index.js";
import { activity } from "../common/activity.js";
import { h } from "../common/dom.js";
import { button } from "../common/widgets.js";
import { addressOf } from "./results.js";

/** @typedef {{_id: string, name: string, label: string, stain: string}} Slide */

/** @param {Slide} slide */
const placeOf = ({ stain }) => [...STAIN_ORDER, stain].indexOf(stain);

export class CaseSlides {
  #panel;
  #outliner;
  /** @type {Slide[]} */
  #slides = [];
  /** The metadata that the slides were last asked for with. */
  #asked = "";

  /** @param {Panel} panel @param {Outliner} outliner */
  constructor(panel, outliner) {
    this.#panel = panel;
    this.#outliner = outliner;
    panel.editing.on("item", () => this.#load());
    this.#load();
  }

  /** The server groups them. It is asked again only if her metadata or the stain has changed. */
  async #load() {
    const { _id, meta = {} } = this.#panel.editing.item;
    const given = Object.entries(meta).filter(([key]) => !key.startsWith("nephroloop"));
    const asked = JSON.stringify([given, meta.nephroloop?.stain]);
    if (!given.length && !this.#asked) return;
    if (asked === this.#asked) return;
    this.#asked = asked;
    /** @type {Slide[] | null} */
    const slides = await request("GET", `nephroloop/item/${_id}/case`).catch(() => null);
    if (asked !== this.#asked) return;
    if (slides) this.#slides = slides.sort((a, b) => placeOf(a) - placeOf(b));
    else this.#asked = "failed";
    this.#panel.update();
  }

  get #activity() {
    return activity("Case report", this.#panel.folder.id);
  }

  /** An edit goes on being saved after its slide is closed. @param {Slide} slide */
  async #open({ _id }) {
    const { viewer, signal } = this.#panel;
    await this.#outliner.fitting;
    if (!signal.aborted && _id !== viewer.itemId) viewer.open(_id);
  }

  /** @param {KeyboardEvent} event */
  onKey({ key, repeat }) {
    const step = { PageDown: 1, PageUp: -1 }[key];
    const slides = step ? this.#slides : [];
    if (!step || slides.length < 2) return false;
    const at = slides.findIndex(({ _id }) => _id === this.#panel.viewer.itemId);
    if (!repeat) this.#open(slides[(at + step + slides.length) % slides.length]);
    return true;
  }

  async #report() {
    const { editing, folder } = this.#panel;
    // A browser lets a tab be opened only during the click.
    const tab = window.open("", "_blank");
    if (tab) tab.document.body.textContent = "Writing the case's report…";
    const isWritten = await this.#activity.run("Case", editing.item, {}, async () => {
      await this.#outliner.fitting;
      await whenAllSaved();
    });
    if (isWritten) await folder.load();
    const report = folder.items
      .filter(({ meta }) => meta?.nephroloop_case?.slides.includes(editing.item._id))
      .sort((a, b) => a.meta.nephroloop_case.made.localeCompare(b.meta.nephroloop_case.made));
    const [file] = folder.filesOf(report.at(-1));
    if (isWritten && file) tab?.location.replace(addressOf(file));
    else tab?.close();
  }

  view() {
    const { viewer } = this.#panel;
    const slides = this.#slides;
    if (slides.length < 2) return null;
    const stains = slides.map(({ label }) => label);
    const buttons = slides.map((item, at) => {
      const isOpen = item._id === viewer.itemId;
      const props = {
        kind: `default btn-xs${isOpen ? " active" : ""}`,
        "aria-current": isOpen && "true",
        title: `${item.name} (Page Up, Page Down)`,
        onclick: () => this.#open(item),
      };
      const earlier = stains.slice(0, at).filter((stain) => stain === stains[at]).length;
      return button(`case-${item._id}`, props, stains[at], earlier > 0 && ` ${earlier + 1}`);
    });
    const report = {
      kind: "link btn-xs",
      disabled: !viewer.canEdit || this.#activity.isRunning,
      title: "One report for this biopsy, with its stains side by side",
      onclick: () => this.#report(),
    };
    return [
      h(
        "div.nl-row.nl-case",
        { key: "case" },
        h("div", { role: "group", "aria-label": "This case's slides" }, buttons),
        button("case-report", report, "Case report"),
      ),
      this.#activity.view(),
    ];
  }
}
