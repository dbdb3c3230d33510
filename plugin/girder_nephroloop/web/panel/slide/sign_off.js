// Sign off, which opens the report, and go on to the next slide.

/** @import {Panel} from "../types.js" */
/** @import {Outliner} from "./outliner.js" */
/** @import {Rescoring} from "./rescoring.js" */
import { activity } from "../common/activity.js";
import { h } from "../common/dom.js";
import { signOffOf, summaryOf } from "../common/summary.js";
import { button, dated, icon, link } from "../common/widgets.js";
import { isViewable } from "../folder/folder.js";
import { addressOf, filesOf } from "../folder/results.js";

const BY_QUEUE = "nephroloop by queue";

export class SignOff {
  #report = "";
  #panel;
  #outliner;
  #rescoring;

  /** @param {Panel} panel @param {Outliner} outliner @param {Rescoring} rescoring */
  constructor(panel, outliner, rescoring) {
    this.#panel = panel;
    this.#outliner = outliner;
    this.#rescoring = rescoring;
    const look = () => !this.#report && signOffOf(panel.editing.item) && this.#findReport();
    panel.editing.on("item", look);
    look();
  }

  get #activity() {
    return activity("Sign off", this.#panel.viewer.itemId);
  }

  async #findReport() {
    const files = await filesOf(this.#panel.editing.item).catch(() => []);
    const report = files.findLast(({ name }) => name === "report.html");
    this.#report = report ? addressOf(report) : "";
    this.#panel.update();
  }

  async #sign() {
    const { editing } = this.#panel;
    // A browser lets a tab be opened only during the click.
    const tab = window.open("", "_blank");
    if (tab) tab.document.body.textContent = `Writing the report of ${editing.item.name}…`;
    const isSigned = await this.#activity.run(
      "Report",
      editing.item,
      { sign_off: true },
      async () => {
        await this.#outliner.fitting;
        await Promise.all([editing.whenSaved(), this.#rescoring.running]);
      },
    );
    if (isSigned) await this.#findReport();
    if (isSigned && this.#report) tab?.location.replace(this.#report);
    else tab?.close();
  }

  /** The next by name that is not signed off or, by the queue, the one with most to correct. */
  async #goOn() {
    const { viewer, folder, say } = this.#panel;
    await Promise.all([folder.load(), this.#outliner.fitting]);
    const at = folder.slides.findIndex(({ _id }) => _id === viewer.itemId);
    const others = [...folder.slides.slice(at + 1), ...folder.slides.slice(0, Math.max(0, at))];
    const left = others.filter((item) => isViewable(item) && !signOffOf(item));
    if (localStorage.getItem(BY_QUEUE)) {
      const rank = (/** @type {(typeof left)[0]} */ item) =>
        folder.visited.has(item._id) ? -2 : (summaryOf(item)?.uncertainty ?? -1);
      left.sort((a, b) => rank(b) - rank(a));
    }
    if (left.length) viewer.open(left[0]._id);
    else say(folder.error || "No other slide in this folder is left to sign off.");
  }

  #toggleQueue() {
    if (localStorage.getItem(BY_QUEUE)) localStorage.removeItem(BY_QUEUE);
    else localStorage.setItem(BY_QUEUE, "yes");
    this.#panel.update();
  }

  view() {
    const { viewer, editing } = this.#panel;
    const signOff = !this.#rescoring.isOutOfDate && signOffOf(editing.item);
    const isByQueue = Boolean(localStorage.getItem(BY_QUEUE));
    const isFinal = !summaryOf(editing.item)?.figures.some((figure) => figure.is_provisional);
    const { hasOutlines } = this.#rescoring;
    const sign = {
      kind: `${isFinal && hasOutlines && !signOff ? "primary" : "default"} btn-sm`,
      disabled: !viewer.canEdit || !hasOutlines || this.#activity.isRunning,
      title: isFinal ? "Open the report" : "Figures stay provisional until the tissue is swept",
      onclick: () => this.#sign(),
    };
    const next = { kind: `${signOff ? "primary" : "default"} btn-sm`, onclick: () => this.#goOn() };
    const byQueue = {
      ...{ kind: "link btn-xs", role: "switch", "aria-checked": String(isByQueue), repeats: true },
      title: "Go to the slide that the model is least sure of, and not to the next by name",
      onclick: () => this.#toggleQueue(),
    };
    return [
      this.#activity.view(),
      signOff &&
        h(
          "p.nl-signed.text-success",
          { key: "signed" },
          `Signed off by ${signOff.by}, ${dated(signOff.at)}. `,
          this.#report && link(this.#report, "Report"),
        ),
      h(
        "div.nl-footer",
        { key: "footer" },
        button("sign-off", sign, "Sign off"),
        button("next", next, "Next slide"),
        button("by-queue", byQueue, icon(isByQueue ? "check" : "check-empty"), "by queue"),
      ),
    ];
  }
}
