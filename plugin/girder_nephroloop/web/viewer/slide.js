// Join one opened slide's editing to the viewer.

import { openMenuOnRightClick } from "./menu.js";
import { Mirror } from "./mirror.js";
import { finishReshaping, isReshaping, saveEachDrag } from "./reshaping.js";
import { SlideViewer } from "./viewer.js";

/** @import {SlideEditing} from "../editing/editing.js" */

/** @param {any} view The ImageView, with its map drawn.
 * @param {SlideEditing} editing @param {AbortSignal} signal */
export function joinSlide(view, editing, signal) {
  const viewer = new SlideViewer(view, editing, signal);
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

/** @param {any} view */
function isInMidEdit(view) {
  const { currentAnnotation: drawn, mode, modes } = view.viewerWidget.annotationLayer;
  const isHalfDrawn = drawn && mode() !== modes.cursor && drawn.coordinates().length > 0;
  const hasDialog = document.querySelector(".modal.in :is(#h-element-label, #h-annotation-name)");
  return Boolean(isReshaping(view) || isHalfDrawn || view._contextMenuActive || hasDialog);
}
