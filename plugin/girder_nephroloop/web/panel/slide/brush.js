// A brush and an eraser for the layers of areas. An outline that a stroke leaves as it was is not
// touched, and the others keep their points, so only what changed counts as corrected.

/** @import {Edit, Point, Ring, Shape, Tool} from "../../api.js" */
/** @import {Area} from "../common/areas.js" */
/** @import {Panel} from "../types.js" */
import { layerOf } from "../../editing/classes.js";
import { boxOf } from "../../editing/geometry.js";
import { combine, polygonsOf } from "../common/areas.js";
import { boxAround, circle, colourOf, isObject, overlaps, polygon } from "../common/shapes.js";

/** What a round brush covers between two points. @param {Point} from @param {Point} to */
function capsule(from, to, radius = 1) {
  const heading = Math.atan2(to.y - from.y, to.x - from.x);
  return [to, from].flatMap(({ x, y }, end) =>
    Array.from({ length: 9 }, (_, step) => {
      const angle = heading + Math.PI * (end - 0.5 + step / 8);
      return [x + radius * Math.cos(angle), y + radius * Math.sin(angle)];
    }),
  );
}

/** @param {Point[]} path @param {number} radius @returns {Ring[]} */
function strokeRings(path, radius) {
  if (path.length === 1) return [circle(path[0], radius, 16)];
  // Equal radii would put points on each other's edges, which the clipper can fail on.
  return path.slice(1).map((to, n) => capsule(path[n], to, radius * (1 + (n % 3) / 300)));
}

/**
 * The edits that paint `stroke` in `group`, over the layer's other classes, or erase `group` there.
 * @param {Shape[]} shapes @param {Area} stroke @param {string} group @param {boolean} erases
 * @returns {Edit[]}
 */
function painting(shapes, stroke, group, erases) {
  const [box, layer] = [boxAround(stroke.flat(2)), layerOf(group) ?? ""];
  const touched = shapes.filter(
    ({ element }) =>
      isObject(element) &&
      overlaps(boxOf(element), box) &&
      combine("intersect", polygonsOf(element), stroke).length,
  );
  /** @param {Shape[]} before @param {Area} after @param {string | undefined} name */
  const replacing = (before, after, name) => [
    ...before.map((shape) => ({ remove: shape })),
    ...after.map((rings) => ({ add: { ...polygon(rings), group: name }, layer })),
  ];
  const own = touched.filter(({ element }) => element.group === group);
  const cut = (erases ? own : touched.filter((shape) => !own.includes(shape))).flatMap((shape) =>
    replacing(
      [shape],
      combine("difference", polygonsOf(shape.element), stroke),
      shape.element.group,
    ),
  );
  if (erases) return cut;
  const before = own.flatMap(({ element }) => polygonsOf(element));
  if (before.length && !combine("difference", stroke, before).length) return cut;
  return [...cut, ...replacing(own, combine("union", stroke, before), group)];
}

/**
 * @param {Panel} panel
 * @param {{group: string, erases: boolean, radiusPx: number}} settings The radius is on screen.
 * @returns {Tool}
 */
export function brush({ viewer, editing, say }, settings) {
  /** @type {Point[]} */
  let path = [];
  let erases = false;
  const radius = () => settings.radiusPx * viewer.view().scale;
  const color = (isEraser = settings.erases) => (isEraser ? "#444" : colourOf(settings.group));
  /** @param {Point} point @param {number} spacing In radii. */
  const extend = (point, spacing) => {
    const last = path.at(-1);
    if (last && Math.hypot(point.x - last.x, point.y - last.y) < spacing * radius()) return;
    path.push(point);
    const style = { color: color(erases), width: 0, fillOpacity: 0.25 };
    viewer.sketch("brush", strokeRings(path, radius()), style);
  };
  return {
    cursor: "crosshair",
    hover: (point) => {
      if (!path.length) viewer.sketch("brush", [circle(point, radius())], { color: color() });
    },
    down(point, event) {
      [path, erases] = [[], settings.erases || event.ctrlKey || event.metaKey || event.altKey];
      extend(point, 0);
    },
    drag: (point) => extend(point, 0.6),
    up(point) {
      extend(point, 0.1);
      const [first, ...others] = strokeRings(path, radius()).map((ring) => [ring]);
      const shapes = editing.shapes(layerOf(settings.group) ?? "");
      path = [];
      viewer.sketch("brush", []);
      try {
        const edits = painting(shapes, combine("union", [first], others), settings.group, erases);
        if (edits.length) editing.apply(edits);
      } catch {
        say("That stroke could not be joined to the outline, and changed nothing. Paint it again.");
      }
    },
  };
}
