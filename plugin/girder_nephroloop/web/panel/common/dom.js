// Describe the panel anew after each change, and touch only the nodes that differ. A button that
// was replaced between a press and its release would lose the click. Text is never parsed as HTML.

/** @import {Child, View} from "../types.js" */

const SVG = "http://www.w3.org/2000/svg";
/** @type {WeakMap<Node, View>} */
const drawn = new WeakMap();

/**
 * @param {string} selector A tag and its classes, such as "button.btn".
 * @param {Record<string, any>} props Attributes, `on...` listeners, and a `key` in a list.
 * @param {...Child} children
 * @returns {View}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const names = [...classes, props.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: names || null }, children: flatten(children) };
}

/** @param {Child} child @returns {(View | string)[]} */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (child === false || child === null || child === undefined || child === "") return [];
  return [typeof child === "number" ? String(child) : child];
}

/** @param {Element} parent @param {Child} children */
export function render(parent, children) {
  const spare = Map.groupBy([...parent.childNodes], (node) => identity(drawn.get(node)));
  const nodes = flatten(children).map((view) =>
    patch(spare.get(identity(view))?.shift() ?? create(parent, view), view),
  );
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {View | string | undefined} view */
function identity(view) {
  return typeof view === "object" ? `${view.tag} ${view.props.key ?? ""}` : "";
}

/** @param {Element} parent @param {View | string} view */
function create(parent, view) {
  if (typeof view === "string") return document.createTextNode("");
  const isSvg = view.tag === "svg" || parent.namespaceURI === SVG;
  return isSvg ? document.createElementNS(SVG, view.tag) : document.createElement(view.tag);
}

/** @param {any} node @param {View | string} view @returns {ChildNode} */
function patch(node, view) {
  if (typeof view === "string") {
    if (node.data !== view) node.data = view;
    return node;
  }
  const before = drawn.get(node)?.props ?? {};
  for (const name of Object.keys({ ...before, ...view.props })) {
    const value = view.props[name] ?? false;
    if (name === "key" || value === (before[name] ?? false)) continue;
    if (name.startsWith("on")) node[name] = value || null;
    else if (value === false) node.removeAttribute(name);
    else node.setAttribute(name, value === true ? "" : value);
  }
  drawn.set(node, view);
  render(node, view.children);
  return node;
}
