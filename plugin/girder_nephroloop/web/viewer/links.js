// A link from the queue or a report moves the view and marks the place, even on the open slide.

import { isMark } from "../editing/classes.js";
import { areaOf, boxOf, contains, cornersOf } from "../editing/geometry.js";
import { router, viewerEvents } from "./internals.js";

/** @import {Box, Slide} from "../api.js" */

const MARGIN = 0.05;
const MARK_STYLE = { color: "#0066ff", width: 3, dashed: true };

/** @type {{image?: string, bounds?: string, mark?: string} | null} */
let unfollowed = null;

/** @param {() => Slide | undefined} currentSlide */
export function installLinks(currentSlide) {
  viewerEvents.on("query", (/** @type {any} */ query) => {
    const isNewPlace = query.mark || query.bounds !== router.getQuery("bounds");
    const slide = currentSlide();
    const isOpen = slide && slide.viewer.itemId === query.image;
    unfollowed = query.mark || (isOpen && isNewPlace) ? query : null;
    if (isOpen) setTimeout(() => followLink(slide));
  });
}

/** @param {Slide} slide */
export function followLink({ viewer, editing }) {
  if (unfollowed?.image !== viewer.itemId) return;
  const { bounds = "", mark } = unfollowed;
  unfollowed = null;
  const [left, top, right, bottom] = bounds.split(",").map(Number);
  if (!(left < right && top < bottom)) return;
  const place = { left, top, right, bottom };
  const centre = { x: (left + right) / 2, y: (top + bottom) / 2 };
  viewer.moveTo(widened(place, mark ? MARGIN : 0));
  // A link to an object is centred on it. Any other place is marked by its own box.
  const object = editing
    .shapes("Glomeruli")
    .map((shape) => shape.element)
    .find((e) => !isMark(e.group) && contains(e, centre) && areaOf(boxOf(e)) > areaOf(place) / 50);
  const marked = object ? widened(boxOf(object), 3 * MARGIN) : place;
  viewer.sketch("link", mark ? [cornersOf(marked)] : [], MARK_STYLE);
  // A reload then keeps her view, and the same link works a second time.
  router.setQuery("mark", null, { replace: true });
}

/** @param {Box} box @param {number} share Of its width, on each side. */
function widened({ left, top, right, bottom }, share) {
  const by = share * (right - left);
  return { left: left - by, top: top - by, right: right + by, bottom: bottom + by };
}
