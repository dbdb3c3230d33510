// Give the left button's clicks and drags on the slide to a tool of the panel.

/** @import {Tool} from "../api.js" */

const MAX_CLICK_TRAVEL_PX = 6;

/** @param {any} map @param {() => Tool | null} currentTool @param {AbortSignal} signal */
export function followPointer(map, currentTool, signal) {
  /** @type {HTMLElement} */
  const node = map.node()[0];
  const options = { capture: true, signal };
  /** @type {{tool: Tool, start: PointerEvent, hasMoved: boolean} | null} */
  let press = null;
  /** @param {PointerEvent} event */
  const placeOf = (event) => {
    const { left, top } = node.getBoundingClientRect();
    const { x, y } = map.displayToGcs({ x: event.clientX - left, y: event.clientY - top });
    return { x, y };
  };

  /** @param {PointerEvent} event */
  function down(event) {
    const tool = currentTool();
    if (!tool || event.button !== 0) return;
    press = { tool, start: event, hasMoved: false };
    if (!tool.down) return;
    // No mouse events follow, so the map does not pan.
    event.preventDefault();
    event.stopPropagation();
    node.focus();
    tool.down(placeOf(event), event);
  }

  /** @param {PointerEvent} event */
  function move(event) {
    if (node.contains(/** @type {Node} */ (event.target))) currentTool()?.hover?.(placeOf(event));
    if (!press) return;
    const travel = Math.hypot(event.x - press.start.x, event.y - press.start.y);
    press.hasMoved ||= travel > MAX_CLICK_TRAVEL_PX;
    if (press.tool.down) press.tool.drag?.(placeOf(event));
  }

  /** @param {PointerEvent} event */
  function up(event) {
    if (!press) return;
    const { tool, hasMoved } = press;
    press = null;
    if (tool.down) tool.up?.(placeOf(event));
    if (!hasMoved && event.type === "pointerup") tool.click?.(placeOf(event), event);
  }

  node.addEventListener("pointerdown", down, options);
  addEventListener("pointermove", move, options);
  addEventListener("pointerup", up, options);
  addEventListener("pointercancel", up, options);
}
