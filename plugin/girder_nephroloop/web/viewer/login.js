// A link to a slide still leads there when she has to log in first.

import { ImageView, wrap } from "./internals.js";

/** @param {() => boolean} hasSlides Whether one is open, or is still being saved. */
export function installLogin(hasSlides) {
  // After a login HistomicsUI 1.8 closes the slide. If none ever opened, that throws, and the
  // login dialog stays on screen.
  wrap(ImageView, "openImage", (view, proceed, id) => (id || view.viewerWidget) && proceed());
  girder.events.on("g:login.success", () => {
    const query = new URLSearchParams(location.hash.split("?")[1]);
    if (hasSlides() || !query.has("image")) return;
    query.delete("dialog");
    setTimeout(() => {
      history.replaceState(null, "", `#?${query}`);
      location.reload();
    });
  });
}
