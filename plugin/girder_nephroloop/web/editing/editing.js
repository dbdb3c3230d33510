// The open slide's annotations, as the panel and the viewer's own tools edit them.

import { request } from "../rest.js";
import { cleaned, difference, isSame, newId } from "./changes.js";
import { FORMAT_VERSION } from "./class-table.js";
import { COUNTED_LAYERS, isByModel, LAYERS, layerOf, REVIEWED, styleOf } from "./classes.js";
import { Emitter, pageEvents } from "./emitter.js";
import { isMostlyInside, ringOf } from "./geometry.js";
import { History } from "./history.js";
import { Outbox } from "./outbox.js";
import { counterpart, replayed, vouchesForUnseen } from "./replay.js";
import { partsOf, SlideAnnotations, shapesOf, shownByChoice } from "./slide-annotations.js";

/** @import {Edit, Editing, Element, Layer, Shape} from "../api.js" */
/** @import {Annotation} from "./annotation.js" */
/** @import {Change} from "./changes.js" */
/** @import {News} from "./slide-annotations.js" */

const POLL_MS = 1000;
const FAILED_POLLS_TO_TELL = 5;

/** @implements {Editing} */
export class SlideEditing {
  ready = Promise.resolve();
  /** The viewer sets these two. */
  finishEdit = () => {};
  isTransparent = () => false;
  #events = new Emitter();
  #history = new History();
  /** @type {AbortSignal | undefined} */
  #signal;
  #outbox = new Outbox({
    onState: () => {
      this.#events.emit("saveState", this.saveState);
      pageEvents.emit("saveState");
    },
    onElements: (annotation) => this.#announce([annotation]),
    onConflict: () => this.refresh().catch(() => {}),
  });

  /** @param {Record<string, any>} item */
  constructor(item) {
    this.annotations = new SlideAnnotations(item, {
      onItem: () => this.#events.emit("item"),
      onNews: (news) => this.#onNews(news),
    });
  }

  /** Follow the server until the slide is closed. Saving goes on after that.
   * @param {AbortSignal} signal */
  open(signal) {
    this.#signal = signal;
    this.ready = new Promise((resolve) => {
      let failures = 0;
      const poll = async () => {
        if (signal.aborted) return pageEvents.emit("connection", "");
        try {
          if (!document.hidden) resolve(await this.refresh());
          failures = 0;
          pageEvents.emit("connection", "");
        } catch (error) {
          const { message } = /** @type {Error} */ (error);
          if (++failures === FAILED_POLLS_TO_TELL) pageEvents.emit("connection", message);
        }
        setTimeout(poll, POLL_MS);
      };
      poll();
    });
  }

  get item() {
    return this.annotations.item;
  }

  get saveState() {
    return this.#outbox.state;
  }

  get canUndo() {
    return this.#history.done.length > 0;
  }

  get canRedo() {
    return this.#history.undone.length > 0;
  }

  /** @param {string} event @param {(detail: any) => void} listener */
  on(event, listener) {
    return this.#events.on(event, listener, this.#signal);
  }

  /** @returns {Layer[]} */
  layers() {
    const { all } = this.annotations;
    const names = new Set([...LAYERS, ...all.flatMap((annotation) => annotation.liveLayers)]);
    return [...names].flatMap((name) => {
      const parts = partsOf(all, name);
      const isLoaded = parts.every((part) => part.isLoaded);
      if (!parts.length) return [];
      return {
        name,
        annotationIds: parts.map((part) => part.id),
        records: parts.flatMap((part) => part.fullRecord ?? []),
        reviewIds: all.filter((a) => a.isReview && a.layers[0] === name).map((a) => a.id),
        count: parts.reduce((sum, part) => sum + part.count, 0),
        isLoaded,
        isShown: parts.every((part) => part.isShown) && !this.isTransparent(),
      };
    });
  }

  versions() {
    return this.annotations.all
      .map((a) => `${a.id} ${Math.max(a.version, a.listed._version)}`)
      .join();
  }

  /** @param {string} layer */
  shapes(layer) {
    return shapesOf(this.annotations.all, layer);
  }

  /** @param {Shape} shape @returns {Shape | null} */
  find(shape) {
    const annotation = this.annotations.get(shape.annotationId);
    if (!annotation) return counterpart(shape.element, this.shapes(shape.layer));
    const element = annotation.elements.get(shape.element.id);
    return element ? { ...shape, element } : null;
  }

  /** @param {Edit[]} edits @param {{amend?: object}} [options] */
  apply(edits, { amend } = {}) {
    const changes = edits.flatMap((edit) => this.#make(this.#changeFor(edit)));
    const step = this.#history.record([...changes, ...this.#removeDrawnOver(changes)], amend);
    this.#announceOwn(changes);
    const shapes = changes.flatMap(({ layer, annotationId, after }) =>
      after ? { layer: layer ?? "", annotationId, element: after } : [],
    );
    return { shapes, step };
  }

  /** Save what the viewer's own tools have done. @param {Change[]} changes @param {object} [amend] */
  record(changes, amend) {
    const made = changes.flatMap((change) => this.#make(change));
    const step = this.#history.record([...made, ...this.#removeDrawnOver(made)], amend);
    this.#announceOwn(changes);
    return step;
  }

  /** @param {Annotation} annotation @param {Record<string, any>} properties */
  setProperties(annotation, properties) {
    this.#outbox.addProperties(annotation, properties);
  }

  undo() {
    this.finishEdit();
    this.#announceOwn(this.#history.go("undo", (changes) => this.#replay(changes)));
  }

  redo() {
    this.finishEdit();
    this.#announceOwn(this.#history.go("redo", (changes) => this.#replay(changes)));
  }

  /** @param {string} name */
  async createLayer(name) {
    await this.annotations.refresh(true);
    if (partsOf(this.annotations.all, name).length) return;
    const attributes = { nephroloop: { format: FORMAT_VERSION, layer: name } };
    const json = { name, attributes, display: { visible: true }, elements: [] };
    await request("POST", "annotation", { query: { itemId: this.item._id }, json });
    await this.annotations.refresh(true);
  }

  /** @param {string} id */
  async deleteAnnotation(id) {
    this.#outbox.recall(this.annotations.all.filter((annotation) => annotation.id === id));
    await request("DELETE", `annotation/${id}`);
    await this.annotations.refresh(true);
  }

  /** @param {string} layer @param {boolean} isShown */
  setShown(layer, isShown) {
    shownByChoice.set(layer, isShown);
    this.show(partsOf(this.annotations.all, layer), isShown);
  }

  /** @param {Annotation[]} annotations @param {boolean} isShown */
  show(annotations, isShown) {
    for (const annotation of annotations) annotation.isShown = isShown;
    this.#events.emit("shown");
  }

  async whenSaved() {
    this.finishEdit();
    await Promise.resolve(); // An edit by the viewer's tools arrives in a microtask.
    while (this.saveState.status !== "saved") {
      await new Promise((resolve) => {
        const stop = this.#events.on("saveState", () => resolve(stop()));
      });
    }
  }

  refresh() {
    return this.annotations.refresh();
  }

  /** @param {Edit} edit @returns {Change | null} */
  #changeFor(edit) {
    if ("add" in edit) {
      const { add, layer } = edit;
      const after = cleaned({ ...this.#styleOf(layer, add.group), ...add, id: newId() });
      const home = this.#homeOf(layer);
      if (!home) throw new Error(`This slide has no layer ${layer} that is loaded.`);
      return { layer, annotationId: home.id, before: null, after };
    }
    const shape = this.find("remove" in edit ? edit.remove : edit.change);
    if (!shape) return null;
    const { layer, annotationId, element: before } = shape;
    if ("remove" in edit) return { layer, annotationId, before, after: null };
    const after = cleaned({ ...before, ...this.#styleOf(layer, edit.set.group), ...edit.set });
    return difference(before, after).isEmpty ? null : { layer, annotationId, before, after };
  }

  /** A lab's own class keeps the colours that it has. @param {string} layer @param {string} [group] */
  #styleOf(layer, group) {
    if (!group || styleOf(group)) return styleOf(group);
    const like = this.shapes(layer).find((shape) => shape.element.group === group)?.element;
    return like && { lineColor: like.lineColor, fillColor: like.fillColor };
  }

  /** The last part of a large layer is the one with room. @param {string} layer */
  #homeOf(layer) {
    const parts = partsOf(this.annotations.all, layer).filter((part) => part.isLoaded);
    return parts.findLast((part) => part.isProposal) ?? parts.find((p) => p.canWrite) ?? parts[0];
  }

  /** @param {Change | null} change @returns {Change[]} It, if it was made. */
  #make(change) {
    const annotation = change && this.annotations.get(change.annotationId);
    if (!change || !annotation?.canWrite) return [];
    this.#outbox.add(annotation, change);
    return [change];
  }

  /** The scores count her outline in place of a model's that it covers, so the screen does too.
   * @param {Change[]} changes */
  #removeDrawnOver(changes) {
    return changes.flatMap(({ layer, before, after }) => {
      const isDrawn = after && (!before || !isSame(ringOf(before), ringOf(after)));
      if (!isDrawn || !layer || !COUNTED_LAYERS.includes(layer)) return [];
      if (layerOf(after.group) !== layer) return [];
      return this.shapes(layer)
        .filter(({ element: e }) => e.id !== after.id && isByModel(e) && isMostlyInside(e, after))
        .flatMap((shape) => this.#make(this.#changeFor({ remove: shape })));
    });
  }

  /** @param {Change[]} changes */
  #replay(changes) {
    return changes.flatMap((change) => {
      const { layer, annotationId } = change;
      const annotation = this.annotations.get(annotationId);
      if (annotation) {
        const element = annotation.elements.get((change.before ?? change.after)?.id ?? "");
        const shapes = element ? [{ layer: layer ?? "", annotationId, element }] : [];
        return this.#make(replayed(change, shapes, annotationId));
      }
      const home = layer && this.#homeOf(layer);
      return home ? this.#make(replayed(change, this.shapes(layer), home.id)) : [];
    });
  }

  /** @param {News} news */
  #onNews({ changed, gone, before }) {
    const unsaved = this.#outbox.recall(gone);
    /** @param {Change} change */
    const isReview = ({ after }) => after?.group === REVIEWED;
    if (unsaved.some(({ layer }) => !layer || !this.#homeOf(layer))) {
      pageEvents.emit("notice", "Someone else deleted the annotation that you were editing.");
    }
    this.#replay(unsaved.filter((change) => !isReview(change)));
    const reviews = unsaved.filter(isReview);
    const sound = reviews.filter((review) => {
      const layer = review.layer ?? "";
      return !vouchesForUnseen(review, shapesOf(before, layer), this.shapes(layer));
    });
    this.#replay(sound);
    if (sound.length < reviews.length) {
      pageEvents.emit("notice", "New outlines arrived where you were reviewing. Look there again.");
    }
    this.#announce([...changed, ...gone]);
    if (unsaved.length) this.#announceOwn(unsaved);
  }

  /** @param {Change[]} changes */
  #announceOwn(changes) {
    const named = changes.flatMap((c) => [
      c.layer,
      layerOf(c.before?.group),
      layerOf(c.after?.group),
    ]);
    const layers = [...new Set(named.flatMap((layer) => layer ?? []))];
    if (changes.length) this.#events.emit("change", { layers, isLocal: true });
  }

  /** @param {Annotation[]} annotations */
  #announce(annotations) {
    const hosted = LAYERS.filter((layer) => annotations.some((a) => a.hosts(layer)));
    const layers = [...new Set([...annotations.flatMap((a) => a.layers), ...hosted])];
    this.#events.emit("change", { layers, isLocal: false });
  }
}
