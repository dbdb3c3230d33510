/** Events by name. One listener's error does not keep the others from running. */
export class Emitter {
  #target = new EventTarget();

  /** @param {string} event @param {(detail: any) => void} listener
   * @param {AbortSignal} [signal] */
  on(event, listener, signal) {
    /** @param {any} custom */
    const handler = (custom) => listener(custom.detail);
    this.#target.addEventListener(event, handler, { signal });
    return () => this.#target.removeEventListener(event, handler);
  }

  /** @param {string} event @param {any} [detail] */
  emit(event, detail) {
    this.#target.dispatchEvent(new CustomEvent(event, { detail }));
  }
}

/** "notice" has a sentence for the user, "connection" has why the server cannot be read (or ""),
 * and "saveState" is any slide's, open or not. */
export const pageEvents = new Emitter();
