// The entry point: hook into HistomicsUI, and tell the panel about each slide that is opened.

import { SlideEditing } from "../editing/editing.js";
import { showBanner } from "./banner.js";
import {
  AnnotationModel,
  AnnotationSelector,
  ImageView,
  missingInternals,
  viewerEvents,
  wrap,
} from "./internals.js";
import { followLink, installLinks } from "./links.js";
import { installLogin } from "./login.js";
import { installMenu } from "./menu.js";
import { joinSlide } from "./slide.js";
import { guardUnsaved } from "./unsaved.js";

/** @import {Slide, Viewer} from "../api.js" */

/** @type {((slide: Slide) => void)[]} */
const listeners = [];
/** @type {{view: any, editing: SlideEditing, closer: AbortController, viewer?: Viewer} | undefined} */
let open;
/** @type {SlideEditing[]} Closed slides with edits that are still being saved. */
let closed = [];

/** The listener is called for each slide, once its map is drawn and its annotations are listed.
 * @param {(slide: Slide) => void} listener */
export function onSlide(listener) {
  listeners.push(listener);
}

/** @returns {Slide | undefined} */
export const currentSlide = () =>
  open?.viewer && { viewer: open.viewer, editing: open.editing, signal: open.closer.signal };

const editings = () => (open ? [open.editing, ...closed] : closed);

/** Until the edits to the open slide, and to those that she has left, are all saved. */
export const whenAllSaved = () => Promise.all(editings().map((editing) => editing.whenSaved()));

function close() {
  open?.closer.abort();
  closed = [...closed, ...(open ? [open.editing] : [])].filter(
    (e) => e.saveState.status !== "saved",
  );
  open = undefined;
}

/** In place of the viewer's own listing. @param {any} selector @param {any} item */
function begin(selector, item) {
  close();
  Object.assign(selector, { parentItem: item, _parentId: item.id, _activeAnnotation: null });
  delete selector._setCreationRequest;
  delete selector._annotationAccess;
  selector.collection.reset();
  selector.parentView.activeAnnotation = null;
  selector.parentView._currentAnnotationEditShape = null;
  const editing = closed.find((e) => e.item._id === item.id) ?? new SlideEditing(item.toJSON());
  closed = closed.filter((other) => other !== editing);
  open = { view: selector.parentView, editing, closer: new AbortController() };
  editing.open(open.closer.signal);
  return selector;
}

async function announce() {
  const opening = open;
  // The viewer announces an image before it has finished setting it up.
  await Promise.all([opening?.editing.ready, new Promise((resolve) => setTimeout(resolve))]);
  if (!opening || opening !== open || opening.viewer) return;
  const { view, editing, closer } = opening;
  const viewer = joinSlide(view, editing, closer.signal);
  const slide = { viewer, editing, signal: closer.signal };
  opening.viewer = viewer;
  for (const listener of listeners) {
    try {
      listener(slide);
    } catch (error) {
      reportError(error);
    }
  }
  // The place goes between the panels, so it waits until ours is laid out.
  requestAnimationFrame(() => requestAnimationFrame(() => opening === open && followLink(slide)));
}

function install() {
  const refresh = () => open?.editing.refresh().catch(() => {});
  wrap(AnnotationSelector, "setItem", (selector, _, item) => begin(selector, item));
  wrap(AnnotationSelector, "_refreshAnnotations", refresh);
  wrap(AnnotationSelector, "_saveAnnotation", (_, proceed, model) => model.isMirrored || proceed());
  // The viewer makes a model of its own for a new annotation. Ours takes its place.
  wrap(AnnotationModel, "save", (model, proceed) => {
    if (!model.isNew()) return proceed();
    const listed = $.Deferred();
    const done = () => listed.resolve();
    proceed().then(() => open?.editing.annotations.refresh(true).then(done, done), listed.reject);
    return listed.promise();
  });
  wrap(ImageView, "_editAnnotation", (view, proceed, model) =>
    proceed(model && (view.annotations.get(model.id) ?? model)),
  );
  viewerEvents.on("h:imageOpened", (/** @type {any} */ item) => (item ? announce() : close()));
  installMenu(() => open?.editing);
  installLinks(currentSlide);
  installLogin(() => editings().length > 0);
  guardUnsaved(editings);
}

const missing = missingInternals();
if (missing.length) {
  console.warn("nephroloop: this HistomicsUI lacks", missing);
  const text =
    "nephroloop does not know this version of HistomicsUI, so its panel is off and edits are saved " +
    "by the viewer alone. The tasks under Analyses still work. Ask your administrator to upgrade " +
    "girder-nephroloop.";
  girder.events.on("g:navigateTo", () => setTimeout(() => showBanner("unknown", text)));
} else {
  install();
}
