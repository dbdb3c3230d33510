// "Edit shape": the stock viewer saves a dragged vertex only when that mode ends, and never saves a
// hole's vertex or a circle's radius. Here every drag is saved as it ends.

import { isSame } from "../editing/changes.js";
import { toElement } from "./internals.js";

const OUTLINE_KEYS = ["points", "holes", "center", "radius", "width", "height", "rotation"];

/** @param {any} view */
export const isReshaping = (view) => Boolean(view._currentAnnotationEditShape);

/** @param {any} view */
export function finishReshaping(view) {
  if (!isReshaping(view)) return;
  saveOutline(view);
  view.viewerWidget.annotationLayer.mode(null);
}

/** @param {any} view @param {AbortSignal} signal */
export function saveEachDrag(view, signal) {
  /** @param {PointerEvent} event */
  const finishIfElsewhere = ({ target }) => {
    if (!(target instanceof Element && target.closest(".geojs-map"))) finishReshaping(view);
  };
  addEventListener("pointerdown", finishIfElsewhere, { capture: true, signal });
  addEventListener("pointerup", () => setTimeout(() => saveOutline(view)), { signal });
  document.addEventListener("visibilitychange", () => finishReshaping(view), { signal });
}

/** @param {any} view */
function saveOutline(view) {
  const [drawn] = isReshaping(view) ? view.viewerWidget.annotationLayer.annotations() : [];
  if (!drawn) return;
  const { element } = view._currentAnnotationEditShape;
  const outline = toElement(drawn);
  const keys = OUTLINE_KEYS.filter(
    (key) => outline[key] && !isSame(outline[key], element.get(key)),
  );
  element.set(Object.fromEntries(keys.map((key) => [key, outline[key]])));
}
