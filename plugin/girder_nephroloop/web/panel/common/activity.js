// A job that a person started with a button. It outlives the slide, and a reload of the page.

/** @import {Document} from "../types.js" */
import { request } from "../../rest.js";
import { h } from "./dom.js";
import { followJob, startJob } from "./jobs.js";
import { button, icon, notice } from "./widgets.js";

/** Fires "change" for any activity's progress, and "end" when one ends. */
export const activities = new EventTarget();
/** @type {Map<string, Activity>} */
const byKey = new Map();

/** @param {string} name @param {string} subject The id of the item or folder that it works on. */
export function activity(name, subject) {
  const key = `nephroloop ${girder.auth.getCurrentUser()?.id} ${name} ${subject}`;
  const own = byKey.get(key) ?? new Activity(name, key);
  byKey.set(key, own);
  return own;
}

export class Activity {
  isRunning = false;
  error = "";
  #share = 0;
  #message = "";
  #outcome = "";
  #jobId = "";
  #isCancelled = false;

  /** @param {string} name @param {string} key */
  constructor(name, key) {
    this.name = name;
    this.key = key;
    const earlier = localStorage.getItem(key);
    if (earlier) this.#follow(async () => earlier);
  }

  /**
   * @param {string} task @param {Document} item @param {Document} form
   * @param {() => Promise<unknown>} [before] Such as waiting for the edits to be saved.
   * @returns {Promise<boolean>} Whether it ran and succeeded.
   */
  async run(task, item, form, before) {
    if (this.isRunning) return false;
    return this.#follow(async () => {
      await before?.();
      return startJob(task, item, form);
    });
  }

  /** @param {() => Promise<string>} start */
  async #follow(start) {
    [this.isRunning, this.#isCancelled] = [true, false];
    this.error = this.#outcome = this.#jobId = "";
    this.#report(0, "Starting");
    try {
      this.#jobId = await start();
      localStorage.setItem(this.key, this.#jobId);
      const job = await followJob(this.#jobId, 300, ({ progress, status }) => {
        if (this.#isCancelled && status !== 2) throw new Error("It was cancelled.");
        const waiting = status < 2 ? "Waiting for a worker" : "Starting";
        this.#report(progress?.current / progress?.total || 0, progress?.message || waiting);
      });
      this.#outcome = job.progress?.message ?? "";
      return true;
    } catch (error) {
      this.error = this.#isCancelled ? "" : /** @type {Error} */ (error).message;
      return false;
    } finally {
      localStorage.removeItem(this.key);
      this.isRunning = false;
      activities.dispatchEvent(new Event("end"));
      this.#report(1, "");
    }
  }

  /** She has seen its result elsewhere. */
  forgetOutcome() {
    this.#outcome = "";
  }

  /** @param {number} share @param {string} message */
  #report(share, message) {
    [this.#share, this.#message] = [share, message];
    activities.dispatchEvent(new Event("change"));
  }

  async #cancel() {
    await request("PUT", `job/${this.#jobId}/cancel`).catch(() => {});
    this.#isCancelled = true;
  }

  /** Its progress while it runs, and afterwards why it failed or, if asked for, its last word. */
  view({ withOutcome = false } = {}) {
    const dismiss = () => {
      this.error = this.#outcome = "";
      this.#report(0, "");
    };
    const props = { kind: "link btn-xs pull-right", title: "Dismiss", onclick: dismiss };
    const close = button("dismiss", props, icon("cancel"));
    if (this.error) return notice("danger", close, `${this.name}: ${this.error}`);
    if (withOutcome && this.#outcome) return notice("info", close, this.#outcome);
    if (!this.isRunning) return null;
    const cancel = { title: "Cancel", disabled: !this.#jobId, onclick: () => this.#cancel() };
    return h(
      "div.nl-progress",
      { key: this.key },
      h(
        "div.progress",
        { role: "progressbar", "aria-valuenow": Math.round(100 * this.#share) },
        h("div.progress-bar", { style: `width: ${100 * this.#share}%` }),
        h("span", {}, `${this.name}: ${this.#message}`),
      ),
      button("cancel", cancel, icon("cancel")),
    );
  }
}
