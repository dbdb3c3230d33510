// The sweep's tab: a map of the views that are left.

import { cornersOf } from "../../editing/geometry.js";
/** @import {Panel} from "../types.js" */
/** @import {Sweep} from "./sweep.js" */
import { apiUrl } from "../../rest.js";
import { h } from "../common/dom.js";
import { boxAround } from "../common/shapes.js";
import { button, counted, icon, kbd } from "../common/widgets.js";

/** @param {Panel} panel @param {Sweep} sweep */
export function sweepView({ viewer }, sweep) {
  const { views, at } = sweep;
  if (!views.length) return h("p.text-muted", {}, "There is no tissue to sweep.");
  const left = sweep.left();
  const count = left.filter(Boolean).length;
  const all = boxAround(views.flatMap(cornersOf));
  const squares = views.map((view, n) =>
    h("rect", {
      ...{
        x: view.left,
        y: view.top,
        width: view.right - view.left,
        height: view.bottom - view.top,
      },
      "data-state": n === at ? "current" : left[n] ? "left" : "swept",
      onclick: () => sweep.goTo(n),
    }),
  );
  const href = apiUrl(`item/${viewer.itemId}/tiles/thumbnail`, { width: 768, height: 768 });
  const layers = new Intl.ListFormat("en-GB").format(sweep.layers.map(({ name }) => name));
  const isReviewing = at >= 0 && viewer.canEdit;
  const step = { disabled: at < 0 && !count, repeats: true, onclick: () => sweep.step() };
  return [
    h(
      "svg.nl-map",
      {
        viewBox: `${all.left} ${all.top} ${all.right - all.left} ${all.bottom - all.top}`,
        ...{
          role: "img",
          "aria-label": "The views of the sweep",
          "data-shown": sweep.isShown && at,
        },
      },
      h("image", { href, width: viewer.width, height: viewer.height, preserveAspectRatio: "none" }),
      squares,
    ),
    h(
      "p.nl-sweep-state",
      {},
      count
        ? [
            h("b", {}, `${count} of ${counted(views.length, "view")} left`),
            layers && ` in ${layers}.`,
          ]
        : h("span.text-success", {}, icon("ok"), `All the tissue is swept, in ${layers}.`),
    ),
    h(
      "div.nl-keys",
      { key: "step" },
      button("step", step, kbd("Space"), isReviewing ? "all in this view is right" : "next view"),
    ),
  ];
}
