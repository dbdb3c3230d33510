// One click outlines a missed glomerulus: a circle at once, which the task Outline then fits.

/** @import {Point, Ring, Shape} from "../../api.js" */
/** @import {Panel} from "../types.js" */
import { newId } from "../../editing/changes.js";
import { classesOf } from "../../editing/classes.js";
import { boxOf, contains } from "../../editing/geometry.js";
import { combine, polygonsOf } from "../common/areas.js";
import { runQuietly } from "../common/jobs.js";
import { boxAround, circle, isObject, overlaps, polygon } from "../common/shapes.js";
import { GLOMERULI, parseRing, summaryOf } from "../common/summary.js";

const RADIUS_UM = 80;

export class Outliner {
  /** @type {{click: Point, shape: Shape, step: object}[]} */
  #waiting = [];
  /** @type {Promise<void> | null} Resolves when every circle has been fitted. */
  fitting = null;
  #panel;

  /** @param {Panel} panel */
  constructor(panel) {
    this.#panel = panel;
    const warn = (/** @type {Event} */ event) => this.fitting && event.preventDefault();
    window.addEventListener("beforeunload", warn, { signal: panel.signal });
  }

  /** @param {Point} click */
  async add(click) {
    const { viewer, editing } = this.#panel;
    if (click.x < 0 || click.y < 0 || click.x > viewer.width || click.y > viewer.height) return;
    if (!editing.layers().some(({ name }) => name === GLOMERULI)) {
      await editing.createLayer(GLOMERULI);
    }
    editing.setShown(GLOMERULI, true);
    const radius = RADIUS_UM / (summaryOf(editing.item)?.um_per_px ?? viewer.umPerPx ?? 1);
    const add = {
      ...this.#clearOfOthers(circle(click, radius), click),
      group: classesOf(GLOMERULI)[0],
    };
    const { shapes, step } = editing.apply([{ add, layer: GLOMERULI }]);
    this.#waiting.push({ click, shape: shapes[0], step });
    this.fitting ??= this.#fitAll();
  }

  /** An outline that covered a neighbour would count in its place. @param {Ring} ring @param {Point} click */
  #clearOfOthers(ring, click) {
    const box = boxAround(ring);
    const others = this.#panel.editing
      .shapes(GLOMERULI)
      .map(({ element }) => element)
      .filter((other) => isObject(other) && overlaps(boxOf(other), box) && !contains(other, click));
    const parts = combine("difference", [[ring]], others.flatMap(polygonsOf)).map(polygon);
    return parts.find((part) => contains({ id: "", type: "", ...part }, click)) ?? polygon([ring]);
  }

  /** Clicks that come while a job runs share the next one. */
  async #fitAll() {
    const { editing, say, update } = this.#panel;
    while (this.#waiting.length) {
      const circles = this.#waiting.splice(0);
      const points = circles.map(({ click }) => `${Math.round(click.x)},${Math.round(click.y)}`);
      try {
        const form = { points: points.join(","), answer_key: newId() };
        const rings = /** @type {string[]} */ (await runQuietly("Outline", editing.item, form));
        for (const [index, { click, shape, step }] of circles.entries()) {
          const now = editing.find(shape);
          // If she has reshaped the circle meanwhile, hers stands.
          if (!now || String(now.element.points) !== String(shape.element.points)) continue;
          const set = { holes: undefined, ...this.#clearOfOthers(parseRing(rings[index]), click) };
          editing.apply([{ change: now, set }], { amend: step });
        }
      } catch (error) {
        say(`The circle was not fitted, so reshape it. ${/** @type {Error} */ (error).message}`);
      }
    }
    this.fitting = null;
    update();
  }
}
