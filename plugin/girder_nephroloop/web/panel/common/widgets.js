// Small pieces in the viewer's own style, which is Bootstrap 3.

/** @import {Child} from "../types.js" */
import { h } from "./dom.js";
import { colourOf } from "./shapes.js";

/**
 * A click leaves the focus where it was, or the next Space or Enter would press the button again.
 * The second click of a double click does nothing.
 * @param {string} name Tells it from its neighbours.
 * @param {{onclick: () => unknown, kind?: string, repeats?: boolean, [prop: string]: any}} props
 * @param {...Child} children
 */
export function button(name, { onclick, kind = "default btn-xs", repeats, ...props }, ...children) {
  return h(
    `button.btn.btn-${kind}`,
    {
      ...props,
      key: name,
      type: "button",
      "data-action": name,
      onmousedown: (/** @type {MouseEvent} */ event) => event.preventDefault(),
      onclick: (/** @type {MouseEvent} */ event) => {
        if (repeats || event.detail < 2) onclick();
      },
    },
    children,
  );
}

/** @param {string} name */
export const icon = (name) => h(`i.icon-${name}`, { "aria-hidden": "true" });

/** @param {string} key */
export const kbd = (key) => h("kbd", {}, key);

/** @param {string} group */
export const swatch = (group) => h("span.nl-swatch", { style: `background: ${colourOf(group)}` });

/** @param {string} href @param {...Child} children */
export const link = (href, ...children) =>
  h("a", { href, target: "_blank", rel: "noopener" }, children);

/** @param {"info" | "success" | "warning" | "danger"} kind @param {...Child} children */
export const notice = (kind, ...children) =>
  h(`div.nl-notice.alert.alert-${kind}`, { role: "status" }, children);

/** @param {number} count @param {string} one @param {string} [many] */
export const counted = (count, one, many = `${one}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

/** @param {string} time */
export const dated = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
