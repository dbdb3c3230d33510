// Retrain, its verdict, and the folder's models.

/** @import {Document, Panel} from "../types.js" */
import { activity } from "../common/activity.js";
import { h } from "../common/dom.js";
import { summaryOf } from "../common/summary.js";
import { button, counted, dated, link, notice } from "../common/widgets.js";
import { addressOf } from "./results.js";

const STARTER = { id: null, name: "Starter" };

export class Models {
  /** From the click until the list shows the new choice. */
  #isChoosing = false;
  #panel;

  /** @param {Panel} panel */
  constructor(panel) {
    this.#panel = panel;
  }

  get retraining() {
    return activity("Retrain", this.#panel.folder.id);
  }

  get #choosing() {
    return activity("Choose a model", this.#panel.folder.id);
  }

  /** @param {Document | undefined} item @param {string} suffix */
  #fileOf(item, suffix) {
    return this.#panel.folder.filesOf(item).findLast(({ name }) => name.endsWith(suffix));
  }

  /** @param {Document} form */
  async #choose(form) {
    if (this.#isChoosing) return;
    this.#isChoosing = true;
    await this.#choosing.run("Model", this.#panel.editing.item, form);
    await this.#panel.folder.load();
    this.#isChoosing = false;
    this.#panel.update();
  }

  /** What the folder's slides hold for each layer, in words. */
  #toLearn() {
    const { folder, editing } = this.#panel;
    const slides = folder.slides.map((item) =>
      item._id === editing.item._id ? editing.item : item,
    );
    const taught = slides
      .flatMap((item) => summaryOf(item)?.layers ?? [])
      .filter((layer) => layer.corrections || layer.reviewed_mm2);
    return [...Map.groupBy(taught, ({ name }) => name)].map(([name, own]) => {
      const corrections = own.reduce((sum, layer) => sum + layer.corrections, 0);
      const mm2 = own.reduce((sum, layer) => sum + layer.reviewed_mm2, 0);
      const amounts = [
        mm2 && `${mm2.toFixed(1)} mm² reviewed`,
        corrections && `${counted(corrections, "outline")} corrected or accepted`,
        `on ${counted(own.length, "slide")}`,
      ];
      return h("li", {}, h("b", {}, name), `: ${amounts.filter(Boolean).join(", ")}`);
    });
  }

  #verdict() {
    const latest = this.#panel.folder.models.find((item) => item.meta.nephroloop_model.verdict);
    if (!latest || this.retraining.isRunning || this.retraining.error) return null;
    const { id, verdict } = latest.meta.nephroloop_model;
    const isInUse = id === this.#pointer.id;
    const report = this.#fileOf(latest, ".html");
    // After a change of model, its headline would no longer be true.
    if (isInUse !== verdict.promoted) return null;
    return notice(
      verdict.promoted ? "success" : "warning",
      h("b", {}, verdict.headline),
      verdict.layers.map((/** @type {Document} */ layer) =>
        h("p", {}, `${layer.layer}: ${layer.reason}`),
      ),
      report && link(addressOf(report), "Report"),
    );
  }

  /** @returns {{id: string | null, before: (string | null)[]}} */
  get #pointer() {
    return { id: null, before: [], ...this.#panel.folder.document?.meta?.nephroloop_model };
  }

  /** @param {Document} [item] None stands for the starter. */
  #row(item) {
    const facts = item?.meta.nephroloop_model ?? STARTER;
    const [file, report] = [".nlmodel", ".html"].map((suffix) => this.#fileOf(item, suffix));
    const use = {
      disabled: !this.#panel.viewer.canEdit || this.#isChoosing || (item && !file),
      onclick: () => this.#choose(file ? { model: file._id } : { action: "use the starter" }),
    };
    const dice = (facts.verdict?.layers ?? [])
      .flatMap((/** @type {Document} */ layer) => layer.dice)
      .filter((/** @type {Document} */ own) => own.class !== "any")
      .map((/** @type {Document} */ own) => {
        const before = typeof own.parent === "number" ? ` (was ${own.parent.toFixed(2)})` : "";
        return `${own.class} ${own.new.toFixed(2)}${before}`;
      });
    return h(
      "li.list-group-item",
      { key: item?._id, "data-model": facts.name },
      facts.id === this.#pointer.id
        ? h("span.label.label-success.pull-right", {}, "in use")
        : button("use", { ...use, class: "pull-right" }, "Use this one"),
      h("b", {}, report ? link(addressOf(report), facts.name) : facts.name),
      h("small.text-muted", {}, ` ${item ? dated(facts.created ?? item.created) : "built in"}`),
      dice.length > 0 && h("div", {}, `Dice: ${dice.join(", ")}`),
    );
  }

  view() {
    const { folder, viewer, editing } = this.#panel;
    if (!folder.document) return h("p.text-muted", {}, folder.error || "Loading…");
    const toLearn = this.#toLearn();
    this.retraining.forgetOutcome();
    const retrain = {
      kind: "primary btn-sm",
      disabled: !viewer.canEdit || this.retraining.isRunning,
      title: "It takes up to a minute, and you can go on working",
      onclick: () => this.retraining.run("Retrain", editing.item, {}, () => editing.whenSaved()),
    };
    const rollBack = {
      kind: "default btn-sm",
      disabled: !viewer.canEdit || this.#isChoosing || !this.#pointer.before.length,
      title: "Go back to the model that was in use before",
      onclick: () => this.#choose({ action: "roll back" }),
    };
    return h(
      "div.nl-scroll.nl-models",
      { key: "models" },
      toLearn.length
        ? h("ul.list-unstyled.nl-to-learn", {}, toLearn)
        : h("p.nl-to-learn", {}, "Nothing in this folder is corrected or reviewed yet."),
      h(
        "p",
        {},
        button("retrain", retrain, "Retrain"),
        " ",
        button("roll-back", rollBack, "Roll back"),
      ),
      this.retraining.view(),
      this.#choosing.view(),
      this.#verdict(),
      h(
        "ul.list-group",
        {},
        folder.models.map((item) => this.#row(item)),
        this.#row(),
      ),
    );
  }
}
