// Send a slide's edits in order, and keep trying until the server has each one.

import { RestError, request } from "../rest.js";
import { newId, toPatch } from "./changes.js";
import { pageEvents } from "./emitter.js";

/** @import {SaveState} from "../api.js" */
/** @import {Annotation, Save} from "./annotation.js" */
/** @import {Change} from "./changes.js" */

/** @typedef {{annotation: Annotation, save: Save, changes: Change[]}} Entry */

const RETRY_MS = [500, 1000, 2000, 4000];
const SAVE_TIMEOUT_MS = 90_000;
const MAX_SAVES_AT_ONCE = 100;
const LOGGED_OUT = 401;
const CONFLICT = 409;
const REFUSALS = [400, 403];

export class Outbox {
  /** @type {Entry[]} */
  #entries = [];
  /** @type {Map<Annotation, Entry>} */
  #open = new Map();
  #isSending = false;
  #failure = "";
  #failures = 0;
  #wake = () => {};
  #hooks;

  /** @param {{onState(): void, onElements(annotation: Annotation): void,
   *   onConflict(): Promise<void>}} hooks */
  constructor(hooks) {
    this.#hooks = hooks;
  }

  /** @returns {SaveState} */
  get state() {
    if (!this.#entries.length) return { status: "saved", message: "" };
    return { status: this.#failure ? "failed" : "saving", message: this.#failure };
  }

  /** @param {Annotation} annotation @param {Change} change */
  add(annotation, change) {
    const { save, changes } = this.#openEntry(annotation);
    const patch = toPatch(change);
    changes.push(change);
    save.changes.push(patch);
    annotation.edit(patch);
  }

  /** @param {Annotation} annotation @param {Record<string, any>} properties Such as its name. */
  addProperties(annotation, properties) {
    this.#openEntry(annotation).save.properties = properties;
  }

  /** All that one action does to an annotation is one save. @param {Annotation} annotation */
  #openEntry(annotation) {
    let entry = this.#open.get(annotation);
    if (!entry) {
      entry = { annotation, save: { id: newId(), changes: [] }, changes: [] };
      this.#open.set(annotation, entry);
      this.#entries.push(entry);
      annotation.unsaved.push(entry.save);
      queueMicrotask(() => {
        this.#open.clear();
        this.#sendAll();
      });
    }
    return entry;
  }

  /** Take back what was meant for annotations that are gone. @param {Annotation[]} gone */
  recall(gone) {
    const recalled = this.#entries.filter((entry) => gone.includes(entry.annotation));
    this.#remove(recalled);
    if (recalled.length) this.#wake();
    return recalled.flatMap((entry) => entry.changes);
  }

  async #sendAll() {
    if (this.#isSending) return;
    this.#isSending = true;
    let limit = MAX_SAVES_AT_ONCE;
    while (this.#entries.length) {
      this.#hooks.onState();
      this.#open.clear();
      const { annotation } = this.#entries[0];
      const batch = this.#entries.filter((e) => e.annotation === annotation).slice(0, limit);
      try {
        await this.#send(annotation, batch);
      } catch (error) {
        const isRefused = error instanceof RestError && REFUSALS.includes(error.status);
        if (isRefused && batch.length > 1) limit = 1;
        else if (isRefused) this.#giveUp(batch[0], error.message);
        else await this.#prepareRetry(/** @type {RestError} */ (error), batch[0]);
      }
    }
    this.#isSending = false;
    this.#failure = "";
    this.#hooks.onState();
  }

  /** @param {Annotation} annotation @param {Entry[]} batch */
  async #send(annotation, batch) {
    const saves = batch.map((entry) => entry.save);
    const reply = await request("POST", `nephroloop/annotation/${annotation.id}/saves`, {
      json: saves,
      signal: AbortSignal.timeout(SAVE_TIMEOUT_MS),
    });
    annotation.acknowledge(saves, reply);
    this.#remove(batch);
    this.#failure = "";
    this.#failures = 0;
    if (reply.version !== annotation.version || reply.previous === null) {
      this.#hooks.onElements(annotation);
    }
    if (reply.missing.length) {
      pageEvents.emit("notice", "Someone else had just deleted the outline that you changed.");
    }
  }

  /** @param {Entry} entry @param {string} reason */
  #giveUp(entry, reason) {
    this.#remove([entry]);
    entry.annotation.discard([entry.save]);
    this.#hooks.onElements(entry.annotation);
    pageEvents.emit("notice", `The server refused an edit, so it was undone. ${reason}`);
  }

  /** @param {RestError} error @param {Entry} entry */
  async #prepareRetry(error, entry) {
    const isConflict = error.status === CONFLICT;
    if (isConflict) await this.#hooks.onConflict();
    if (!this.#entries.includes(entry)) return; // It has been moved to the newer version.
    // A newer version waits while she is in the middle of an edit, and that is no failure.
    if (!isConflict || this.#failures > RETRY_MS.length) {
      this.#failure = error.status === LOGGED_OUT ? "Log in again." : error.message;
    }
    this.#hooks.onState();
    const delay = RETRY_MS[Math.min(this.#failures++, RETRY_MS.length - 1)];
    await new Promise((resolve) => {
      this.#wake = () => resolve(null);
      setTimeout(resolve, delay);
    });
  }

  /** @param {Entry[]} entries */
  #remove(entries) {
    this.#entries = this.#entries.filter((entry) => !entries.includes(entry));
  }
}
