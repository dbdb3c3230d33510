// The Segment button.

/** @import {Panel} from "../types.js" */
import { activity } from "../common/activity.js";
import { button } from "../common/widgets.js";

/** @param {Panel} panel @param {boolean} hasOutlines */
export function segmentButton({ viewer, editing }, hasOutlines) {
  const segmenting = activity("Segment", viewer.itemId);
  const names = editing.layers().map(({ name }) => name);
  // The layers that take longer are found again if the slide has them.
  const form = {
    tubules: names.includes("Tubules"),
    components: names.includes("Glomerular components"),
    inflammation: names.includes("Inflammation"),
  };
  const props = {
    kind: hasOutlines ? "default btn-xs" : "primary btn-block",
    disabled: !viewer.canEdit || segmenting.isRunning,
    title: hasOutlines
      ? "Segment again with the folder's model. Your corrections are kept."
      : "Outline the glomeruli, the arteries, the cortex and fibrosis (IFTA). For research use only.",
    onclick: () => segmenting.run("Segment", editing.item, form, () => editing.whenSaved()),
  };
  return button("segment", props, "Segment");
}
