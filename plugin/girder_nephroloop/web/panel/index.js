// The panel's entry point: put it beside each slide that is opened.

/** @import {Panel} from "./types.js" */
import { onSlide } from "../viewer/index.js";
import { activities } from "./common/activity.js";
import { Folder } from "./folder/folder.js";
import { Layout } from "./layout.js";

/** @type {Folder | undefined} It is kept from one slide of a folder to the next. */
let folder;

onSlide(async (slide) => {
  const { viewer, editing, signal } = slide;
  await editing.ready;
  if (signal.aborted) return;
  if (!folder || folder.id !== editing.item.folderId) folder = new Folder(editing.item.folderId);
  folder.visited.add(viewer.itemId);

  let isDue = false;
  /** @type {Panel} */
  const panel = {
    ...slide,
    folder,
    update() {
      if (isDue) return;
      isDue = true;
      queueMicrotask(() => {
        isDue = false;
        if (!signal.aborted) layout.draw();
      });
    },
    say(message) {
      layout.message = message;
      panel.update();
    },
  };
  const layout = new Layout(panel);
  folder.onChange = panel.update;
  for (const event of /** @type {const} */ (["change", "saveState", "shown", "item"])) {
    editing.on(event, panel.update);
  }
  document.addEventListener("visibilitychange", panel.update, { signal });
  activities.addEventListener("change", panel.update, { signal });
  activities.addEventListener("end", () => layout.reload(), { signal });
  panel.update();
});
