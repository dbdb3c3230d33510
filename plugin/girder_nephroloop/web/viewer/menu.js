// A right-click picks the shape that she means, and offers its layer's classes.

import { classesOf, isMark, layerOf, MARKS, REVIEWED, styleOf } from "../editing/classes.js";
import { areaOf, boxOf, contains } from "../editing/geometry.js";
import { ContextMenu, ImageView, wrap } from "./internals.js";

/** @import {Point, Shape} from "../api.js" */
/** @import {SlideEditing} from "../editing/editing.js" */

const PARTS_OF_GLOMERULI = "Glomerular components";
const MARGIN_PX = 4;

/** @param {() => SlideEditing | undefined} currentEditing */
export function installMenu(currentEditing) {
  /** @param {any} menu @returns {Shape[]} Empty unless all are in one of our layers. */
  function selected(menu) {
    const annotations = currentEditing()?.annotations;
    /** @type {Shape[]} */
    const shapes = menu.collection.map((/** @type {any} */ { id, originalAnnotation }) => {
      const annotation = annotations?.get(originalAnnotation?.id);
      const element = annotation?.elements.get(id);
      return (
        element && { layer: annotation?.layerFor(element), annotationId: annotation?.id, element }
      );
    });
    return shapes.every((shape) => shape?.layer && shape.layer === shapes[0].layer) ? shapes : [];
  }

  wrap(ContextMenu, "_getAnnotationGroups", (menu, proceed) => {
    const shapes = selected(menu);
    menu.el.classList.toggle("nl-layer-menu", shapes.length > 0);
    if (!shapes.length) return proceed();
    const [{ layer }] = shapes;
    const inUse = (currentEditing()?.shapes(layer) ?? []).flatMap((s) => s.element.group ?? []);
    const own = labClasses([...inUse, ...proceed()]).filter((g) => (layerOf(g) ?? layer) === layer);
    // Moving an object to `reviewed` would erase its class.
    const hasClass = shapes.some(({ element }) => layerOf(element.group));
    const marks = MARKS.filter((mark) => mark !== REVIEWED || !hasClass);
    return [...new Set([...classesOf(layer), ...own, ...marks])];
  });

  wrap(ContextMenu, "_setStyleDefinition", (menu, proceed, group) => {
    const shapes = selected(menu);
    if (!shapes.length || !group || labClasses([group]).length) return proceed();
    menu.trigger("h:close");
    currentEditing()?.apply(shapes.map((shape) => ({ change: shape, set: { group } })));
  });

  wrap(ImageView, "_openContextMenu", (view, proceed) => {
    proceed();
    view.contextMenu.refetchStyles(); // On a browser's first visit it lacks the folder's classes.
    setTimeout(() => keepInWindow(view.contextMenu.el), 1); // Just after the viewer has placed it.
  });

  wrap(ImageView, "mouseClickAnnotation", (view, proceed, _element, _id, { mouse }) => {
    const editing = currentEditing();
    if (!(mouse.buttonsDown.right && editing && shapeAt(view, editing, mouse.geo))) proceed();
  });
}

/** Those that are the lab's own. @param {string[]} groups */
const labClasses = (groups) => groups.filter((group) => group !== "default" && !styleOf(group));

/** The viewer's own handler ignores a shape that the pointer has not hovered over since it was drawn.
 * @param {any} view @param {SlideEditing} editing */
export function openMenuOnRightClick(view, editing) {
  view.viewerWidget.viewer.geoOn(geo.event.mouseclick, (/** @type {any} */ mouse) => {
    if (!mouse.buttonsDown.right || mouse.modifiers.shift) return;
    // A drawing tool may take the click, to end a polygon.
    setTimeout(() => {
      const hit = !mouse.handled && shapeAt(view, editing, mouse.geo);
      if (!hit || !hit.annotation.canWrite) return;
      editing.finishEdit();
      const element = view.annotations.get(hit.annotation.id)?.elements().get(hit.element.id);
      view._openContextMenu(element, hit.annotation.id, { mouse });
    });
  });
}

/** The smallest object there. A glomerulus comes before its parts, unless she is editing those.
 * @param {any} view @param {SlideEditing} editing @param {Point} point */
function shapeAt(view, editing, point) {
  const hits = editing.annotations.all.flatMap((annotation) => {
    const elements = annotation.isShown ? [...annotation.elements.values()] : [];
    return elements
      .filter((element) => contains(element, point))
      .map((element) => ({ annotation, element }));
  });
  /** @param {(typeof hits)[number]} hit */
  const rank = ({ annotation, element }) => {
    if (element.group === REVIEWED) return 2;
    const isPart = annotation.layerFor(element) === PARTS_OF_GLOMERULI;
    const isInGlomerulus =
      isPart &&
      hits.some(
        (h) => h.annotation.layerFor(h.element) === "Glomeruli" && !isMark(h.element.group),
      );
    return Number(isInGlomerulus && view.activeAnnotation?.id !== annotation.id);
  };
  hits.sort((a, b) => rank(a) - rank(b) || areaOf(boxOf(a.element)) - areaOf(boxOf(b.element)));
  return hits[0];
}

/** @param {HTMLElement} menu */
function keepInWindow(menu) {
  const { top, bottom } = menu.getBoundingClientRect();
  const shift = Math.min(top, Math.max(0, bottom + MARGIN_PX - innerHeight));
  if (shift > 0) menu.style.top = `${Number.parseFloat(menu.style.top) - shift}px`;
}
