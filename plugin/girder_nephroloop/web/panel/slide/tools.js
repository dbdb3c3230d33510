// What the mouse does on the slide: choose a glomerulus, add one, paint or erase.

/** @import {Point} from "../../api.js" */
/** @import {Panel} from "../types.js" */
/** @import {Gallery} from "./gallery.js" */
/** @import {Outliner} from "./outliner.js" */
import { classesOf, hotkeyOf, layerOf } from "../../editing/classes.js";
import { h } from "../common/dom.js";
import { button, icon, swatch } from "../common/widgets.js";
import { brush } from "./brush.js";

const PAINTED_LAYERS = ["IFTA", "Cortex"];
const [SMALLEST_PX, LARGEST_PX] = [4, 120];

export class Tools {
  /** @type {"choose" | "add" | "brush"} */
  #tool = "choose";
  #brush = { group: classesOf(PAINTED_LAYERS[0])[0], erases: false, radiusPx: 20 };
  /** @type {Point | null} */
  #clicked = null;
  #panel;
  #gallery;
  #outliner;

  /** @param {Panel} panel @param {Gallery} gallery @param {Outliner} outliner */
  constructor(panel, gallery, outliner) {
    this.#panel = panel;
    this.#gallery = gallery;
    this.#outliner = outliner;
    this.#use("choose");
    const add = () => this.#tool === "choose" && this.#clicked && this.#click(this.#clicked, true);
    panel.viewer.map.node()[0].addEventListener("dblclick", add, { signal: panel.signal });
    // One of the viewer's own tools takes the place of ours.
    const putDown = (/** @type {Event} */ { target }) =>
      this.#tool !== "choose" &&
      /** @type {Element} */ (target).closest(".h-draw") &&
      this.#use("choose");
    panel.viewer.columns.right.addEventListener("mousedown", putDown, { signal: panel.signal });
  }

  /** @param {"choose" | "add" | "brush"} tool */
  async #use(tool) {
    const { viewer, editing, update } = this.#panel;
    this.#tool = tool;
    viewer.sketch("brush", []);
    update();
    if (tool !== "brush") {
      viewer.setTool({
        cursor: tool === "add" ? "crosshair" : undefined,
        click: (point) => this.#click(point, tool === "add"),
      });
      return;
    }
    const layer = layerOf(this.#brush.group) ?? "";
    viewer.setTool(brush(this.#panel, this.#brush));
    if (!editing.layers().some(({ name }) => name === layer)) await editing.createLayer(layer);
    editing.setShown(layer, true);
  }

  /** @param {Point} point @param {boolean} adds */
  async #click(point, adds) {
    // A double click also ends a polygon of the viewer's own tool.
    this.#clicked = this.#panel.viewer.isDrawing ? null : point;
    if (!this.#clicked) return;
    const isOutlined = this.#gallery.chooseAt(point) && this.#gallery.current?.shape;
    if (isOutlined || !adds || !this.#panel.viewer.canEdit) return;
    await this.#outliner.add(point);
    this.#gallery.chooseAt(point);
  }

  #toggleAdd() {
    this.#use(this.#tool === "add" ? "choose" : "add");
  }

  /** @param {string} group @param {boolean} erases */
  #toggleBrush(group, erases) {
    if (this.#isBrush(erases) && this.#brush.group === group) this.#use("choose");
    else this.#takeBrush(group, erases);
  }

  /** @param {string} group @param {boolean} erases */
  #takeBrush(group, erases) {
    Object.assign(this.#brush, { group, erases });
    this.#use("brush");
  }

  /** @param {boolean} erases */
  #isBrush(erases) {
    return this.#tool === "brush" && this.#brush.erases === erases;
  }

  /** @param {KeyboardEvent} event */
  onKey({ key, shiftKey, repeat }) {
    if (!this.#panel.viewer.canEdit) return false;
    const group = PAINTED_LAYERS.flatMap(classesOf).find((c) => hotkeyOf(c) === key.toLowerCase());
    const isResize = this.#tool === "brush" && (key === "[" || key === "]");
    if (isResize) {
      const radius = this.#brush.radiusPx * (key === "]" ? 1.3 : 1 / 1.3);
      this.#brush.radiusPx = Math.min(LARGEST_PX, Math.max(SMALLEST_PX, radius));
    } else if (repeat) return Boolean(group);
    else if (group) this.#takeBrush(group, shiftKey);
    else if (key === "+") this.#use("add");
    else if (key === "Escape" && this.#tool !== "choose") this.#use("choose");
    else return false;
    return true;
  }

  /** What to do with the tool that is in hand. */
  hint() {
    if (this.#outliner.fitting) return "Fitting the outline…";
    if (this.#tool === "add") return "Click a missed glomerulus. Esc ends.";
    if (this.#tool === "choose") return "";
    const { group, erases } = this.#brush;
    return `Drag to ${erases ? "erase" : "paint"} ${titled(group)}. [ and ] resize. Esc ends.`;
  }

  view() {
    /** @param {boolean} isOn @param {string} title @param {() => void} onclick */
    const props = (isOn, title, onclick) => ({
      ...{ title, onclick, class: isOn && "active", "aria-pressed": String(isOn) },
      disabled: !this.#panel.viewer.canEdit,
    });
    const { group: chosen } = this.#brush;
    const brushes = PAINTED_LAYERS.flatMap(classesOf).map((group) => {
      const title = `Paint ${titled(group)} (${hotkeyOf(group)})`;
      const isOn = this.#tool === "brush" && chosen === group;
      const own = props(isOn, title, () => this.#toggleBrush(group, false));
      return hotkeyOf(group) && button(`paint-${group}`, own, swatch(group), titled(group));
    });
    const addTitle = "Outline a missed glomerulus with one click (+), or double-click it";
    const add = props(this.#tool === "add", addTitle, () => this.#toggleAdd());
    const eraseTitle = `Erase ${titled(chosen)} (Shift+${hotkeyOf(chosen)})`;
    const erase = props(this.#isBrush(true), eraseTitle, () => this.#toggleBrush(chosen, true));
    return h(
      "div.nl-tools",
      { key: "tools" },
      button("add", add, icon("plus"), "Add"),
      h("div.btn-group", {}, brushes, button("erase", erase, icon("eraser"))),
    );
  }
}

/** A class that is named for its layer is written as that is: IFTA. @param {string} group */
const titled = (group) => (layerOf(group) === group.toUpperCase() ? group.toUpperCase() : group);
