// Nothing goes ahead of an unsaved edit in silence: not a job, and not leaving the page.

import { pageEvents } from "../editing/emitter.js";
import { showBanner } from "./banner.js";

/** @import {SlideEditing} from "../editing/editing.js" */

/** @param {() => SlideEditing[]} editings The open slide's, and earlier ones that are still saving. */
export function guardUnsaved(editings) {
  const unsaved = () => editings().filter((editing) => editing.saveState.status !== "saved");

  pageEvents.on("notice", (text) => showBanner("notice", text));
  pageEvents.on("connection", (reason) => {
    const isNews = reason && !unsaved().length;
    showBanner("connection", isNews ? `The outlines on screen may be out of date. ${reason}` : "");
  });
  pageEvents.on("saveState", () => {
    const failed = unsaved().find((editing) => editing.saveState.status === "failed");
    const text =
      failed &&
      `Your edits to ${failed.item.name} are not saved yet. ${failed.saveState.message} ` +
        "Keep this page open: it keeps trying.";
    showBanner("saving", text ?? "", "danger");
    document
      .querySelector(".h-annotation-selector")
      ?.classList.toggle("saving", unsaved().length > 0);
  });

  addEventListener("beforeunload", (event) => {
    if (unsaved().length) event.preventDefault();
  });

  let isWaiting = false;
  /** @param {MouseEvent} event */
  async function submitWhenSaved(event) {
    const button = event.target instanceof Element && event.target.closest(".s-info-panel-submit");
    if (!(button instanceof HTMLElement) || !unsaved().length) return;
    event.preventDefault();
    event.stopPropagation();
    if (isWaiting) return;
    isWaiting = true;
    await Promise.all(unsaved().map((editing) => editing.whenSaved()));
    isWaiting = false;
    button.click();
  }
  addEventListener("click", submitWhenSaved, { capture: true });
}
