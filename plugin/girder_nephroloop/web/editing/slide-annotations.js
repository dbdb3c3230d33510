// A slide's annotations, kept in step with the server. Superseded versions are never among them.

import { request } from "../rest.js";
import { Annotation } from "./annotation.js";
import { isSame } from "./changes.js";
import { layerOf } from "./classes.js";
import { fingerprintOf } from "./replay.js";

/** @import {Shape} from "../api.js" */

/** @typedef {{changed: Annotation[], gone: Annotation[], before: Annotation[]}} News */

// A larger layer takes seconds to load and draw, so it waits until it is asked for.
const MAX_SHOWN_AT_FIRST = 2500;
const LIST_TIMEOUT_MS = 15_000;
/** @type {Map<string, boolean>} Her choice for each layer, from slide to slide. */
export const shownByChoice = new Map();

export class SlideAnnotations {
  /** @type {Annotation[]} */
  all = [];
  /** @type {Record<string, any>} */
  item;
  canEdit = false;
  /** Whether she is in the middle of an edit, under which the shapes must not change. */
  isBusy = () => false;
  #isListed = false;
  #digest = "";
  #queue = Promise.resolve();
  #hooks;

  /** @param {Record<string, any>} item
   * @param {{onItem(): void, onNews(news: News): void}} hooks */
  constructor(item, hooks) {
    this.item = item;
    this.#hooks = hooks;
  }

  /** @param {string} id */
  get(id) {
    return this.all.find((annotation) => annotation.id === id);
  }

  /** One reading at a time. @param {boolean} [isUrgent] Even if she is busy. */
  refresh(isUrgent = false) {
    const reading = this.#queue.then(() => this.#read(isUrgent));
    this.#queue = reading.catch(() => {});
    return reading;
  }

  /** @param {boolean} isUrgent */
  async #read(isUrgent) {
    const listing = await request("GET", `nephroloop/item/${this.item._id}`, {
      query: { digest: this.all.some((a) => needsReading(a, a.listed)) ? "" : this.#digest },
      signal: AbortSignal.timeout(LIST_TIMEOUT_MS),
    });
    if (!listing.annotations) return;
    this.canEdit = listing.canEdit;
    if (!isSame(this.item, listing.item)) {
      this.item = listing.item;
      this.#hooks.onItem();
    }
    const mustWait = () => !isUrgent && this.isBusy();
    if (mustWait()) return;
    /** @type {Record<string, any>[]} */
    const listed = listing.annotations;
    const next = listed.map((entry) => this.get(entry._id) ?? new Annotation(entry));
    const added = next.filter((annotation) => !this.all.includes(annotation));
    for (const annotation of added) annotation.isShown = this.#isShownAtFirst(annotation, next);
    // All are read before any is shown, so that a new version replaces the old one at a stroke.
    const documents = await Promise.all(
      next.map((annotation, n) => needsReading(annotation, listed[n]) && annotation.read()),
    );
    if (mustWait()) return;
    const changed = next.filter((annotation, n) => {
      const wasLive = annotation.liveLayers;
      const isRelisted = !isSame(outwardly(annotation.listed), outwardly(listed[n]));
      annotation.listed = listed[n];
      if (wasLive.length && !annotation.liveLayers.length) annotation.isShown = false;
      const isNews = documents[n] && annotation.take(documents[n]);
      return isNews || isRelisted || added.includes(annotation);
    });
    const before = this.all;
    const gone = before.filter((annotation) => !next.includes(annotation));
    [this.all, this.#digest, this.#isListed] = [next, listing.digest, true];
    if (changed.length || gone.length) this.#hooks.onNews({ changed, gone, before });
  }

  /** @param {Annotation} annotation @param {Annotation[]} listed */
  #isShownAtFirst(annotation, listed) {
    if (annotation.isReview) return false;
    if (!annotation.layers.length) {
      const visible = annotation.listed.annotation.display?.visible;
      return visible === true || (this.#isListed && visible !== false); // The viewer's own rule.
    }
    return annotation.liveLayers.some((layer) => {
      const earlier = partsOf(this.all, layer);
      if (
        sizeOf(listed, layer) > MAX_SHOWN_AT_FIRST &&
        sizeOf(this.all, layer) <= MAX_SHOWN_AT_FIRST
      ) {
        return shownByChoice.get(layer) ?? false;
      }
      return earlier.length ? earlier.some((a) => a.isShown) : (shownByChoice.get(layer) ?? true);
    });
  }
}

/** @param {Annotation} annotation @param {Record<string, any>} listed */
function needsReading(annotation, listed) {
  const isSmall =
    annotation.record && annotation.count <= MAX_SHOWN_AT_FIRST && !isPart(annotation);
  const isWanted = annotation.isShown || annotation.isLoaded || annotation.isWanted || isSmall;
  // The newer version may be this tab's own save, whose reply is on its way.
  const isBehind = annotation.version < listed._version && !annotation.unsaved.length;
  return Boolean(isWanted) && isBehind && !annotation.isPaged;
}

/** @param {Annotation} annotation */
const isPart = (annotation) => annotation.record?.part?.[1] > 1;

/** What matters of a listed annotation, apart from its elements. @param {Record<string, any>} a */
const outwardly = (a) => [
  a.annotation,
  a._accessLevel,
  a.heldBy,
  a._elementCount > 5000 && a._version,
];

/** @param {Annotation[]} annotations @param {string} layer */
const sizeOf = (annotations, layer) =>
  partsOf(annotations, layer).reduce((sum, part) => sum + part.count, 0);

/** Those that hold a layer's shapes, the model's first.
 * @param {Annotation[]} annotations @param {string} layer */
export function partsOf(annotations, layer) {
  const parts = annotations.filter((a) => !a.isReview && a.liveLayers.includes(layer));
  return parts.sort((a, b) => Number(b.isProposal) - Number(a.isProposal));
}

/** @param {Annotation[]} annotations @param {string} layer @returns {Shape[]} */
export function shapesOf(annotations, layer) {
  /** @type {Shape[]} */
  const shapes = [];
  const hosts = annotations.filter((annotation) => annotation.hosts(layer));
  for (const annotation of [...partsOf(annotations, layer), ...hosts]) {
    const [home] = annotation.layers;
    const isOwnPart = annotation.isProposal && home === layer;
    // The current version may hold a copy of what she drew elsewhere.
    const copies = new Set(isOwnPart ? [] : shapes.map((s) => fingerprintOf(s.element)));
    for (const element of annotation.elements.values()) {
      if ((layerOf(element.group) ?? home) !== layer) continue;
      if (copies.size && copies.has(fingerprintOf(element))) continue;
      shapes.push({ layer, annotationId: annotation.id, element });
    }
  }
  return shapes;
}
