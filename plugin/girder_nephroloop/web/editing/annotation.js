// One annotation: what the server has, and this tab's unsaved edits on top of it.

import { request } from "../rest.js";
import { applyPatch, difference } from "./changes.js";
import { isRating, LAYERS, layerOf } from "./classes.js";

/** @import {Element} from "../api.js" */
/** @import {Patch} from "./changes.js" */

/** @typedef {{id: string, changes: Patch[], properties?: Record<string, any>}} Save */

// Above both of these, large_image's viewer loads only the elements in view.
const PAGED_ELEMENTS = 5000;
const PAGED_VERTICES = 500_000;
const READ_TIMEOUT_MS = 120_000;

export class Annotation {
  /** @type {Map<string, Element>} What is on screen. */
  elements = new Map();
  /** @type {Save[]} */
  unsaved = [];
  isShown = false;
  isLoaded = false;
  /** The viewer has asked for its elements. */
  isWanted = false;
  /** The server's version that `#stored` is known to be, or to be later than. */
  version = -1;
  /** @type {Record<string, any> | null} `attributes.nephroloop` in full, once it is loaded. */
  fullRecord = null;
  /** @type {Map<string, Element>} */
  #stored = new Map();
  #lastSavedVersion = -1;
  /** @type {Set<string | undefined> | null} */
  #groups = null;

  /** @param {Record<string, any>} listed The server's document, without elements. */
  constructor(listed) {
    this.listed = listed;
    /** @type {string} */
    this.id = listed._id;
  }

  /** @returns {Record<string, any> | null} */
  get record() {
    const record = this.listed.annotation.attributes?.nephroloop;
    return typeof record?.layer === "string" ? record : null;
  }

  get isReview() {
    return Boolean(this.record?.vouches_for);
  }

  get isProposal() {
    return Boolean(this.record?.round_id);
  }

  /** Another program's huge annotation is left to the viewer. */
  get isPaged() {
    const { _elementCount: elements, _detailsCount: vertices } = this.listed;
    return !this.record && !this.isLoaded && elements > PAGED_ELEMENTS && vertices > PAGED_VERTICES;
  }

  get count() {
    return this.isLoaded ? this.elements.size : (this.listed._elementCount ?? 0);
  }

  get canWrite() {
    return this.listed._accessLevel >= 1;
  }

  /** @returns {string[]} A person's own annotation joins the layers of its shapes' groups. */
  get layers() {
    if (this.isProposal || this.isReview) return [this.record?.layer];
    if (this.isPaged || isRating(this.listed.annotation.name)) return [];
    const named = this.record?.layer ?? LAYERS.find((name) => name === this.listed.annotation.name);
    const groups = this.isLoaded
      ? [...this.elements.values()].map((element) => element.group)
      : (this.listed.groups ?? []);
    return [...new Set([named, ...groups.map(layerOf)].filter(Boolean))];
  }

  /** Those in which it counts: the others have copied its shapes into their current version. */
  get liveLayers() {
    const isEditedSince = this.unsaved.length || this.#lastSavedVersion > this.listed._version;
    const heldBy = isEditedSince ? [] : this.listed.heldBy;
    return this.layers.filter((layer) => !heldBy.includes(layer));
  }

  /** @param {Element} element @param {string | null} [home] The layer of a mark. */
  layerFor(element, home = this.layers[0] ?? null) {
    if (this.isProposal || isRating(this.listed.annotation.name)) return home;
    return layerOf(element.group) ?? home;
  }

  /** Whether a shape of that layer has been drawn while this one was open. @param {string} layer */
  hosts(layer) {
    if (!this.isProposal || this.layers[0] === layer) return false;
    this.#groups ??= new Set([...this.elements.values()].map((element) => element.group));
    return [...this.#groups].some((group) => layerOf(group) === layer);
  }

  /** @param {Patch} patch */
  edit(patch) {
    applyPatch(this.elements, patch);
    this.#groups = null;
  }

  /** @returns {Promise<Record<string, any>>} The server's document, for `take`. */
  read() {
    const signal = AbortSignal.timeout(READ_TIMEOUT_MS);
    return request("GET", `annotation/${this.id}`, { query: { nephroloop: 1 }, signal });
  }

  /** @param {Record<string, any>} document @returns {boolean} Whether it was news. */
  take({ _version: version, _elementCount: count, annotation: { elements, attributes } }) {
    // With history off, a save deletes the elements that are being read.
    const isWhole = (count ?? elements.length) === elements.length;
    if (!isWhole || version <= this.version || version < this.#lastSavedVersion) return false;
    const before = this.#stored;
    this.#stored = new Map();
    for (const element of /** @type {Element[]} */ (elements)) {
      const known = before.get(element.id);
      this.#stored.set(element.id, known && difference(known, element).isEmpty ? known : element);
    }
    this.version = version;
    this.fullRecord ??= attributes?.nephroloop ?? null;
    this.isLoaded = true;
    this.#rebuild();
    return true;
  }

  /** @param {Save[]} saves @param {{previous: number | null, version: number}} reply */
  acknowledge(saves, { previous, version }) {
    this.unsaved = this.unsaved.filter((save) => !saves.includes(save));
    this.#lastSavedVersion = version;
    if (this.version >= version) return this.#rebuild();
    for (const patch of saves.flatMap((save) => save.changes)) applyPatch(this.#stored, patch);
    // Otherwise someone else has saved too, and it must be read again.
    if (previous === this.version) this.version = version;
  }

  /** @param {Save[]} saves */
  discard(saves) {
    this.unsaved = this.unsaved.filter((save) => !saves.includes(save));
    this.#rebuild();
  }

  #rebuild() {
    this.elements = new Map(this.#stored);
    this.#groups = null;
    for (const patch of this.unsaved.flatMap((save) => save.changes)) {
      applyPatch(this.elements, patch);
    }
  }
}
