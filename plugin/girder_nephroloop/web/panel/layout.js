// The panel as a whole: the scores, always in view, over four tabs and Sign off.

/** @import {Panel} from "./types.js" */
import { activity } from "./common/activity.js";
import { h, render } from "./common/dom.js";
import { button, icon, notice } from "./common/widgets.js";
import { CaseSlides } from "./folder/case.js";
import { Models } from "./folder/models.js";
import { Results } from "./folder/results.js";
import { FolderTable } from "./folder/table.js";
import { onPanelKey } from "./keys.js";
import { Gallery } from "./slide/gallery.js";
import { Outliner } from "./slide/outliner.js";
import { Rescoring } from "./slide/rescoring.js";
import { layersView, scoresView } from "./slide/scores.js";
import { segmentButton } from "./slide/segment.js";
import { SignOff } from "./slide/sign_off.js";
import { Sweep } from "./slide/sweep.js";
import { sweepView } from "./slide/sweep_map.js";
import { Tools } from "./slide/tools.js";

const TABS = /** @type {const} */ (["Gallery", "Sweep", "Models", "Results"]);
const COLLAPSED = "nephroloop collapsed";
const REPLACED =
  "This slide's file was replaced, so its earlier outlines and scores do not count. Segment it.";

export class Layout {
  message = "";
  /** @type {(typeof TABS)[number]} */
  #tab = "Gallery";
  #isCollapsed = localStorage.getItem(COLLAPSED) === "true";
  #root = Object.assign(document.createElement("div"), { id: "nl-panel", className: "s-panel" });

  /** @param {Panel} panel */
  constructor(panel) {
    const outliner = new Outliner(panel);
    this.panel = panel;
    this.gallery = new Gallery(panel);
    this.sweep = new Sweep(panel);
    this.tools = new Tools(panel, this.gallery, outliner);
    this.rescoring = new Rescoring(panel, outliner);
    this.signOff = new SignOff(panel, outliner, this.rescoring);
    this.caseSlides = new CaseSlides(panel, outliner);
    this.models = new Models(panel);
    this.results = new Results(panel);
    this.table = new FolderTable(panel);
    this.gallery.isOpen = true;
    panel.viewer.columns.left.append(this.#root);
    panel.signal.addEventListener("abort", () => this.#root.remove());
    this.#root.addEventListener("mousedown", () => this.message && panel.say(""), true);
    onPanelKey(panel, this.#root, (event) => this.#onKey(event));
  }

  /** Read again what a job may have changed. */
  reload() {
    this.panel.editing.refresh().catch(() => {}); // It is read every second anyway.
    if (this.#tab === "Results") this.results.load();
    const showsFolder = ["Models", "Results"].includes(this.#tab) || this.table.dialog.open;
    if (showsFolder) this.panel.folder.load();
  }

  /** @param {(typeof TABS)[number]} tab */
  #open(tab) {
    this.#tab = tab;
    this.gallery.isOpen = tab === "Gallery";
    this.gallery.choose(undefined);
    this.sweep.goTo(-1);
    if (tab === "Sweep") this.sweep.goOn();
    else if (tab !== "Gallery") this.reload();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const { key, repeat } = event;
    const isCovered = this.#isCollapsed || this.table.dialog.open;
    if (isCovered) return false;
    if (this.caseSlides.onKey(event)) return true;
    if (!this.rescoring.hasOutlines) return false;
    if (this.message) this.panel.say("");
    const isSweeping = this.#tab === "Sweep";
    if (key === " ") {
      if (repeat) return true;
      if (isSweeping) this.sweep.step();
      else this.#open("Sweep");
      this.gallery.choose(undefined);
      return true;
    }
    if (isSweeping && (key === "ArrowLeft" || key === "ArrowRight")) {
      const count = this.sweep.views.length;
      this.sweep.goTo((Math.max(0, this.sweep.at) + (key === "ArrowLeft" ? count - 1 : 1)) % count);
      return true;
    }
    return this.tools.onKey(event) || this.gallery.onKey(event);
  }

  draw() {
    const content = h("div.s-panel-content", { hidden: this.#isCollapsed }, this.#content());
    render(this.#root, [this.#title(), content]);
    render(this.table.dialog, this.table.view());
  }

  #title() {
    const { editing, viewer, update } = this.panel;
    const states = { saved: "Saved", saving: "Saving…", failed: "Not saved" };
    const state = viewer.canEdit ? states[editing.saveState.status] : "Read only";
    /** @param {string} title @param {boolean} isEnabled @param {() => unknown} onclick */
    const props = (title, isEnabled, onclick) => ({
      title,
      onclick,
      disabled: !isEnabled,
      repeats: true,
    });
    const collapse = props(this.#isCollapsed ? "Show the panel" : "Hide the panel", true, () => {
      this.#isCollapsed = !this.#isCollapsed;
      localStorage.setItem(COLLAPSED, String(this.#isCollapsed));
      update();
    });
    return h(
      "div.s-panel-title-container",
      {},
      h("span.s-panel-title", {}, "nephroloop"),
      h("span.nl-saved", { "data-status": editing.saveState.status }, state),
      button(
        "undo",
        props("Undo (Ctrl+Z)", editing.canUndo, () => editing.undo()),
        icon("ccw"),
      ),
      button(
        "redo",
        props("Redo (Ctrl+Y)", editing.canRedo, () => editing.redo()),
        icon("cw"),
      ),
      button(
        "folder",
        props("The folder's slides", true, () => this.table.open()),
        "Folder",
      ),
      button(
        "collapse",
        { ...collapse, kind: "link btn-xs" },
        icon(this.#isCollapsed ? "down-open" : "up-open"),
      ),
    );
  }

  #content() {
    const { editing, viewer } = this.panel;
    const { hasOutlines, isReplaced } = this.rescoring;
    const segmenting = activity("Segment", viewer.itemId);
    const failure =
      !segmenting.isRunning && !segmenting.error && editing.item.meta?.nephroloop_failure;
    const isReviewing = hasOutlines && (this.#tab === "Gallery" || this.#tab === "Sweep");
    const { retraining } = this.models;
    const hint = this.message || this.tools.hint();
    return [
      this.caseSlides.view(),
      hasOutlines && scoresView(this.panel, this.rescoring),
      h(
        "div.nl-row",
        { key: "segment" },
        hasOutlines && layersView(this.panel),
        segmentButton(this.panel, hasOutlines),
      ),
      segmenting.view(),
      isReplaced && notice("warning", REPLACED),
      failure && notice("danger", failure.reason),
      h(
        "ul.nav.nav-tabs",
        { role: "tablist" },
        TABS.map((tab) => this.#tabButton(tab)),
      ),
      h("div.nl-tab", { key: this.#tab, role: "tabpanel" }, this.#tabContent(hasOutlines)),
      isReviewing && this.tools.view(),
      hint && h("div.nl-hint", { key: "hint", role: "status" }, hint),
      this.#tab !== "Models" && retraining.view({ withOutcome: true }),
      this.signOff.view(),
    ];
  }

  /** @param {(typeof TABS)[number]} tab */
  #tabButton(tab) {
    const isOpen = tab === this.#tab;
    const left = {
      Gallery: () => this.gallery.left,
      Sweep: () => this.sweep.left().filter(Boolean).length,
      Models: () => 0,
      Results: () => 0,
    }[tab]();
    const props = { kind: "link", role: "tab", "aria-selected": String(isOpen) };
    const badge = left > 0 && h("span.badge", { title: `${left} left to check` }, left);
    return h("li", {}, button(tab, { ...props, onclick: () => this.#open(tab) }, tab, badge));
  }

  /** @param {boolean} hasOutlines */
  #tabContent(hasOutlines) {
    if (this.#tab === "Models") return this.models.view();
    if (this.#tab === "Results") return this.results.view();
    if (!hasOutlines) return h("p.text-muted", {}, "This slide has no outlines yet.");
    if (this.#tab === "Gallery") return this.gallery.view();
    return [sweepView(this.panel, this.sweep), this.gallery.keysView()];
  }
}
