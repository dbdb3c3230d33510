// Show our annotations through the viewer's Backbone models, and take in what its tools do to them.
//
// The stock viewer replaces every model at each refresh, after which it loses edits or saves a stale
// copy. Here a model lives as long as its annotation, and never talks to the server itself.

import { cleaned, difference, isSame } from "../editing/changes.js";
import { partsOf } from "../editing/slide-annotations.js";
import { AnnotationModel } from "./internals.js";

/** @import {Element} from "../api.js" */
/** @import {Annotation} from "../editing/annotation.js" */
/** @import {Change} from "../editing/changes.js" */
/** @import {SlideEditing} from "../editing/editing.js" */

/** @typedef {{model: any, annotation: Annotation, shown: Map<string, Element>,
 *   body: Record<string, any>}} Link `shown` and `body` are what the model was last given. */

export class Mirror {
  /** @type {Map<string, Link>} */
  #links = new Map();
  /** @type {object | undefined} A brush stroke is many edits, and one step of undo. */
  #stroke;
  #isWriting = false;
  #view;
  #editing;

  /** @param {any} view @param {SlideEditing} editing @param {AbortSignal} signal */
  constructor(view, editing, signal) {
    this.#view = view;
    this.#editing = editing;
    editing.on("change", () => this.#update());
    editing.on("shown", () => this.#update());
    const endStroke = () => {
      this.#stroke = undefined;
    };
    addEventListener("pointerdown", endStroke, { capture: true, signal });
    signal.addEventListener("abort", () => this.#links.clear());
    this.#update();
  }

  #update() {
    if (this.#isWriting) return;
    this.#isWriting = true;
    try {
      const { all } = this.#editing.annotations;
      const active = this.#links.get(this.#view.activeAnnotation?.id);
      const tool = this.#view.drawWidget?.drawingType();
      for (const link of this.#links.values()) {
        if (!all.includes(link.annotation) || isStalePage(link, active)) this.#remove(link);
      }
      for (const annotation of all)
        this.#write(this.#links.get(annotation.id) ?? this.#add(annotation));
      if (active && !active.annotation.liveLayers.length) this.#handOver(active, tool);
      else if (active && !this.#links.has(active.annotation.id)) this.#handOver(active, tool);
    } finally {
      this.#isWriting = false;
    }
  }

  /** She goes on drawing, in the version that took its place. @param {Link} old @param {string} tool */
  #handOver(old, tool) {
    const [heir] = partsOf(this.#editing.annotations.all, old.annotation.layers[0]);
    if (!heir?.isLoaded) return;
    const selector = this.#view.annotationSelector;
    this.#view._lastDrawingType = tool;
    selector._activeAnnotation = this.#links.get(heir.id)?.model;
    selector._setActiveAnnotationWithoutLoad(selector._activeAnnotation);
  }

  /** @param {Annotation} annotation */
  #add(annotation) {
    const body = bodyOf(annotation);
    const model = new AnnotationModel({ ...annotation.listed, annotation: structuredClone(body) });
    const link = { model, annotation, shown: new Map(), body };
    this.#links.set(annotation.id, link);
    if (!annotation.isPaged) this.#takeOver(link);
    model.on("change:displayed", () => {
      const isShown = Boolean(model.get("displayed"));
      if (isShown !== annotation.isShown) this.#editing.show([annotation], isShown);
    });
    this.#view.annotations.remove(annotation.id);
    this.#view.annotations.add(model);
    return link;
  }

  /** @param {Link} link */
  #takeOver(link) {
    const { model, annotation } = link;
    let isNoted = false;
    const note = () => {
      if (this.#isWriting || isNoted) return;
      isNoted = true;
      // One action of a tool is several events.
      queueMicrotask(() => {
        isNoted = false;
        if (this.#links.get(annotation.id) === link) this.#read(link);
      });
    };
    model.elements().on("add remove change reset", note);
    model.on("change:annotation", note);
    model._pageElements = false;
    model.isMirrored = true;
    model.fetch = () => {
      const fetched = $.Deferred();
      annotation.isWanted = true;
      const finish = () => {
        model.unset("loading");
        fetched.resolve();
      };
      // If this reading fails, a later one draws it.
      if (annotation.isLoaded) finish();
      else this.#editing.annotations.refresh(true).then(finish, finish);
      return fetched.promise();
    };
    model.destroy = () =>
      this.#editing.deleteAnnotation(annotation.id).finally(() => this.#restore(link));
  }

  /** The viewer takes an annotation off its list before it is deleted. @param {Link} link */
  #restore(link) {
    if (this.#links.get(link.annotation.id) !== link) return;
    this.#remove(link);
    this.#update();
  }

  /** @param {Link} link */
  #remove({ model, annotation }) {
    const view = this.#view;
    this.#links.delete(annotation.id);
    model.off("change:displayed");
    view._resetSelection();
    view.annotationSelector._deactivateAnnotation(model);
    view.viewerWidget.removeAnnotation(model);
    view.annotations.remove(model);
  }

  /** @param {Link} link */
  #write(link) {
    const { model, annotation, shown } = link;
    const elements = model.elements();
    const gone = [...shown.keys()].filter((id) => !annotation.elements.has(id));
    const fresh = [...annotation.elements.values()].filter((element) => {
      const known = shown.get(element.id);
      return known !== element && !(known && difference(known, element).isEmpty);
    });
    model.attributes._accessLevel = annotation.listed._accessLevel;
    const body = bodyOf(annotation);
    if (!annotation.unsaved.length && !isSame(body, link.body)) {
      link.body = body;
      model.attributes.annotation = { ...structuredClone(body), elements: elements.toJSON() };
      this.#view.annotationSelector._debounceRender();
    }
    if (gone.length || fresh.length) {
      const { selectedElements: selected } = this.#view;
      if ([...gone, ...fresh.map((e) => e.id)].some((id) => selected.get(id)))
        this.#view._resetSelection();
      elements.remove(gone, { silent: true });
      for (const element of fresh) {
        const known = elements.get(element.id);
        if (known) known.attributes = { ...element };
      }
      elements.add(fresh, { silent: true });
      link.shown = new Map(annotation.elements);
      elements.trigger("reset", elements);
      this.#redraw(link);
    }
    if (Boolean(model.get("displayed")) !== annotation.isShown) {
      if (!annotation.isShown) this.#view.annotationSelector._deactivateAnnotation(model);
      model.set("displayed", annotation.isShown);
    }
  }

  /** @param {Link} link */
  #read(link) {
    const { model, annotation, shown } = link;
    const [home] = annotation.layers;
    /** @type {Change[]} */
    const changes = [];
    /** @param {Element | null} before @param {Element | null} after */
    const note = (before, after) => {
      const layer = annotation.layerFor(/** @type {Element} */ (after ?? before), home);
      changes.push({ layer, annotationId: annotation.id, before, after });
      if (after) shown.set(after.id, after);
      else if (before) shown.delete(before.id);
    };
    for (const before of shown.values()) if (!model.elements().get(before.id)) note(before, null);
    for (const { attributes } of model.elements().models) {
      const [before, after] = [shown.get(attributes.id) ?? null, cleaned(attributes)];
      if (!before || !difference(cleaned(before), after).isEmpty) note(before, after);
    }
    this.#readProperties(link);
    if (!changes.length) return;
    const step = this.#editing.record(changes, this.#stroke);
    if (this.#view.drawWidget?.drawingType() === "brush") this.#stroke = step;
    this.#redraw(link);
  }

  /** What the dialog "Edit annotation" sets. @param {Link} link */
  #readProperties(link) {
    const { attributes = {}, elements: _, ...own } = link.model.get("annotation");
    const { attributes: before = {}, ...ownBefore } = link.body;
    const [named, attributed] = [difference(ownBefore, own), difference(before, attributes)];
    if (named.isEmpty && attributed.isEmpty) return;
    link.body = structuredClone({ ...own, attributes });
    this.#editing.setProperties(link.annotation, { ...named.set, attributes: attributed.set });
    this.#view.annotationSelector._debounceRender();
  }

  /** @param {Link} link */
  #redraw({ model, annotation }) {
    const selector = this.#view.annotationSelector;
    const groups = [
      ...new Set([...annotation.elements.values()].map((e) => e.group ?? null)),
    ].sort();
    if (!isSame(groups, model.get("groups"))) {
      model.attributes.groups = groups;
      selector._debounceRender();
    }
    // The viewer draws by itself one that is just being shown.
    if (model.get("displayed") && !model.get("loading")) selector._debounceTriggerRedraw(model);
  }
}

/** A paged annotation that someone else has changed is loaded anew, unless she is editing it.
 * @param {Link} link @param {Link | undefined} active */
function isStalePage({ model, annotation }, active) {
  const isIdle = active?.model !== model && !model._saving;
  return annotation.isPaged && isIdle && model.get("_version") !== annotation.listed._version;
}

/** She sees one version of a layer, so its name need not say which. @param {Annotation} annotation */
function bodyOf({ listed: { annotation: body }, isProposal }) {
  return isProposal ? { ...body, name: body.name.replace(/, (round|version) \d+/, "") } : body;
}
