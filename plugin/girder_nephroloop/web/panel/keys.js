// Whose key it is: the panel's, or that of the viewer's own drawing tools.

/** @import {Panel} from "./types.js" */

/**
 * The class keys also choose what the viewer's tools draw. So they are the viewer's while one of
 * its tools is in hand, and from a click in its Draw panel until a click in ours.
 * @param {Panel} panel @param {HTMLElement} root @param {(event: KeyboardEvent) => boolean} listener
 */
export function onPanelKey({ viewer, signal }, root, listener) {
  let isDrawing = false;
  const noteClick = (/** @type {Event} */ { target }) => {
    if (!(target instanceof Element)) return;
    if (target.closest("#h-draw-panel, .h-annotation-name")) isDrawing = true;
    if (!root.contains(target)) return;
    isDrawing = false;
    // Our buttons take no focus, so a field of the viewer would keep the keys.
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  };
  document.addEventListener("mousedown", noteClick, { capture: true, signal });
  viewer.onKey((event) => {
    const draw = document.querySelector("#h-draw-panel:not(.hidden)");
    if (viewer.isDrawing || (draw && isDrawing)) return false;
    const pressesFocused =
      [" ", "Enter"].includes(event.key) && root.contains(document.activeElement);
    if (event.ctrlKey || event.metaKey || event.altKey || pressesFocused) return false;
    return listener(event);
  });
}
