// Join one opened slide's editing to the viewer.

import { openMenuOnRightClick } from "./menu.js";
import { Mirror } from "./mirror.js";
import { finishReshaping, isReshaping, saveEachDrag } from "./reshaping.js";
import { SlideViewer } from "./viewer.js";

/** @import {SlideEditing} from "../editing/editing.js" */

const AREAS = ["Cortex", "IFTA"];

/** @param {any} view The ImageView, with its map drawn.
 * @param {SlideEditing} editing @param {AbortSignal} signal */
export function joinSlide(view, editing, signal) {
  const viewer = new SlideViewer(view, editing, signal);
  keepAreasUnderneath(view.viewerWidget, editing);
  new Mirror(view, editing, signal);
  openMenuOnRightClick(view, editing);
  saveEachDrag(view, signal);

  let isPressed = false;
  /** @param {PointerEvent} event */
  const notePress = ({ buttons, target }) => {
    isPressed = buttons > 0 && viewer.map.node()[0].contains(target);
  };
  for (const type of /** @type {const} */ (["pointerdown", "pointermove", "pointerup"])) {
    addEventListener(type, notePress, { capture: true, signal });
  }
  editing.annotations.isBusy = () => !signal.aborted && (isPressed || isInMidEdit(view));
  editing.finishEdit = () => {
    if (signal.aborted) return;
    finishReshaping(view);
    view._closeContextMenu();
  };

  editing.isTransparent = () => Number(view.annotationSelector._opacity) === 0;
  view.el.addEventListener(
    "change",
    (/** @type {any} */ { target }) =>
      target.id === "h-annotation-opacity" && editing.show([], true),
    { signal },
  );

  // The first Segment gives the folder its classes and keys, after this page has read its settings.
  editing.on("item", () => view._folderConfig?.annotationGroups || view._getConfig(viewer.itemId));

  viewer.onKey(({ ctrlKey, metaKey, shiftKey, key }) => {
    const letter = (ctrlKey || metaKey) && key.toLowerCase();
    if (letter === "z" && !shiftKey) editing.undo();
    else if (letter === "z" || letter === "y") editing.redo();
    return letter === "z" || letter === "y";
  });
  return viewer;
}

/** The viewer paints its latest annotation on top, and the edge of a hole in IFTA would then hide
 * the colour of the glomerulus in it. @param {any} widget @param {SlideEditing} editing */
function keepAreasUnderneath(widget, editing) {
  // large_image 1.35 calls this with an annotation's features, whenever it has made them.
  const restyle = widget._mutateFeaturePropertiesForHighlight;
  /** @param {string} id @param {any[]} features */
  widget._mutateFeaturePropertiesForHighlight = (id, features) => {
    const layers = editing.annotations.all.find((own) => own.id === id)?.layers ?? [];
    if (layers.length && layers.every((name) => AREAS.includes(name))) {
      const parts = features.flatMap((feature) => [feature, ...feature.dependentFeatures()]);
      for (const part of parts) if (part.bin() !== 0) part.bin(0);
    }
    return restyle.call(widget, id, features);
  };
}

/** @param {any} view */
function isInMidEdit(view) {
  const { currentAnnotation: drawn, mode, modes } = view.viewerWidget.annotationLayer;
  const isHalfDrawn = drawn && mode() !== modes.cursor && drawn.coordinates().length > 0;
  const hasDialog = document.querySelector(".modal.in :is(#h-element-label, #h-annotation-name)");
  return Boolean(isReshaping(view) || isHalfDrawn || view._contextMenuActive || hasDialog);
}
