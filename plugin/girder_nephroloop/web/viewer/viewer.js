// The open slide on screen, as the panel uses it.

import { boxOf, cornersOf, ringOf } from "../editing/geometry.js";
import { router } from "./internals.js";
import { followPointer } from "./pointer.js";
import { Sketches } from "./sketches.js";

/** @import {Box, Ring, Shape, SketchStyle, Tool, Viewer} from "../api.js" */
/** @import {Annotation} from "../editing/annotation.js" */
/** @import {SlideEditing} from "../editing/editing.js" */

const MIN_FREE_WIDTH_PX = 200;
const nextFrame = () => new Promise(requestAnimationFrame);

/** @implements {Viewer} */
export class SlideViewer {
  /** @type {Tool | null} */
  #tool = null;
  #view;
  #editing;
  #signal;
  #sketches;

  /** @param {any} view @param {SlideEditing} editing @param {AbortSignal} signal */
  constructor(view, editing, signal) {
    this.#view = view;
    this.#editing = editing;
    this.#signal = signal;
    const { viewer: map, sizeX, sizeY, metadata } = view.viewerWidget;
    this.map = map;
    this.itemId = editing.item._id;
    this.user = girder.auth.getCurrentUser()?.toJSON() ?? null;
    this.width = sizeX;
    this.height = sizeY;
    this.umPerPx = metadata?.mm_x ? 1000 * metadata.mm_x : null;
    this.columns = {
      left: view.el.querySelector(".h-panel-group-left"),
      right: view.el.querySelector(".h-panel-group-right"),
    };
    this.#sketches = new Sketches(map);
    // While she draws or reshapes with the viewer's own tools, the clicks are theirs.
    followPointer(
      map,
      () => (view.viewerWidget.annotationLayer.mode() ? null : this.#tool),
      signal,
    );
  }

  get canEdit() {
    return this.#editing.annotations.canEdit;
  }

  get isDrawing() {
    return Boolean(this.#view.drawWidget?.drawingType());
  }

  /** The part of the map that no panel covers, in the map's own screen pixels. */
  #freeArea() {
    const frame = this.map.node()[0].getBoundingClientRect();
    /** @param {HTMLElement} column */
    const covered = (column) =>
      [...column.children].some((panel) => panel.clientHeight)
        ? column.getBoundingClientRect()
        : null;
    const left = (covered(this.columns.left)?.right ?? frame.left) - frame.left;
    const right = (covered(this.columns.right)?.left ?? frame.right) - frame.left;
    const isRoomy = right - left >= MIN_FREE_WIDTH_PX;
    return {
      left: isRoomy ? left : 0,
      top: 0,
      right: isRoomy ? right : frame.width,
      bottom: frame.height,
    };
  }

  view() {
    const points = cornersOf(this.#freeArea()).map(([x, y]) => this.map.displayToGcs({ x, y }));
    const box = boxOf({ points: points.map(({ x, y }) => [x, y]) });
    return { ...box, scale: this.map.unitsPerPixel(this.map.zoom()) };
  }

  /** @param {Box} box */
  moveTo(box) {
    const { map } = this;
    const free = this.#freeArea();
    const turned = cornersOf(box).map(([x, y]) => map.gcsToDisplay({ x, y }));
    const now = boxOf({ points: turned.map(({ x, y }) => [x, y]) });
    const factor = Math.min(
      (free.right - free.left) / (now.right - now.left),
      free.bottom / (now.bottom - now.top),
    );
    // Otherwise a box at the slide's edge would stay under a panel.
    map.clampBoundsX(false).clampBoundsY(false);
    if (Number.isFinite(factor)) map.zoom(map.zoom() + Math.log2(factor));
    map.center({ x: (box.left + box.right) / 2, y: (box.top + box.bottom) / 2 });
    map.pan({ x: (free.left + free.right - map.size().width) / 2, y: 0 });
  }

  async whenDrawn() {
    await this.#editing.ready;
    const { viewerWidget, annotationSelector } = this.#view;
    /** @param {Annotation} annotation */
    const isDue = ({ id, isShown, isLoaded, layers, count }) =>
      isShown &&
      layers.length &&
      (!isLoaded ||
        annotationSelector._debounceRedrawRequest?.[id] ||
        (count && !viewerWidget._annotations[id]?.features.length));
    const isLoading = () => this.#editing.annotations.all.some(isDue);
    do {
      // The map asks for tiles in one frame, and paints in another.
      await nextFrame();
      await nextFrame();
    } while (!this.#signal.aborted && (isLoading() || !this.map.idle));
    await nextFrame();
  }

  /** @param {() => void} listener */
  onMove(listener) {
    const events = [geo.event.pan, geo.event.resize];
    this.map.geoOn(events, listener);
    return () => this.map.geoOff(events, listener);
  }

  /** The viewer's own highlight restyles every shape, which is slow. @param {Shape | null} shape */
  highlight(shape) {
    const rings = shape ? [ringOf(shape.element)] : [];
    this.sketch("highlight-edge", rings, { color: "#ffffff", width: 7 });
    this.sketch("highlight", rings, { color: shape?.element.lineColor, width: 3 });
  }

  /** @param {string} name @param {Ring[]} rings @param {SketchStyle} [style] */
  sketch(name, rings, style = {}) {
    this.#sketches.set(name, rings, style);
  }

  /** @param {Tool | null} tool */
  setTool(tool) {
    this.#tool = tool;
    if (tool) {
      this.#editing.finishEdit();
      this.#view.drawWidget?.cancelDrawMode();
    }
    this.map.node()[0].style.cursor = tool?.cursor ?? "";
  }

  /** @param {(event: KeyboardEvent) => boolean | undefined} listener */
  onKey(listener) {
    /** @param {KeyboardEvent} event */
    const handler = (event) => {
      if (event.defaultPrevented || isTyping(event) || !listener(event)) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    };
    addEventListener("keydown", handler, { capture: true, signal: this.#signal });
    return () => removeEventListener("keydown", handler, { capture: true });
  }

  /** @param {string} itemId @param {Box} [place] */
  open(itemId, place) {
    const query = new URLSearchParams({ image: itemId });
    if (place) query.set("bounds", [place.left, place.top, place.right, place.bottom, 0].join());
    if (place) query.set("mark", "1");
    this.#editing.finishEdit();
    router.navigate(`?${query}`, { trigger: true });
  }
}

/** @param {KeyboardEvent} event */
function isTyping({ target }) {
  const field =
    "textarea, select, input:not([type=checkbox], [type=radio], [type=range], [type=button])";
  const isInField =
    target instanceof HTMLElement && (target.matches(field) || target.isContentEditable);
  return isInField || Boolean(document.querySelector(".modal.in, dialog:modal"));
}
