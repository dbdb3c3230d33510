// A link from the queue or a report moves the view and marks the place, even on the open slide.

import { cornersOf } from "../editing/geometry.js";
import { router, viewerEvents } from "./internals.js";

/** @import {Box, Viewer} from "../api.js" */

const MARK_STYLE = { color: "#0066ff", width: 3, dashed: true };

/** @type {{image?: string, bounds?: string, mark?: string} | null} */
let unfollowed = null;

/** @param {() => Viewer | undefined} currentViewer */
export function installLinks(currentViewer) {
  viewerEvents.on("query", (/** @type {any} */ query) => {
    const isNewPlace = query.mark || query.bounds !== router.getQuery("bounds");
    const viewer = currentViewer();
    const isOpen = viewer && viewer.itemId === query.image;
    unfollowed = query.mark || (isOpen && isNewPlace) ? query : null;
    if (isOpen) setTimeout(() => followLink(viewer));
  });
}

/** @param {Viewer} viewer */
export function followLink(viewer) {
  if (unfollowed?.image !== viewer.itemId) return;
  const [bounds, mark] = [toBox(unfollowed.bounds), toBox(unfollowed.mark)];
  unfollowed = null;
  const place = bounds ?? mark;
  if (place) viewer.moveTo(place);
  viewer.sketch("link", mark ? [cornersOf(mark)] : [], MARK_STYLE);
  // A reload then keeps her view, and the same link works a second time.
  router.setQuery("mark", null, { replace: true });
}

/** @param {string | undefined} text @returns {Box | null} */
function toBox(text) {
  const [left, top, right, bottom] = (text ?? "").split(",").map(Number);
  return left < right && top < bottom ? { left, top, right, bottom } : null;
}
