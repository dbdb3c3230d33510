// Keep the scores up to date with the annotations, by running the task Rescore after each edit.

/** @import {Panel} from "../types.js" */
/** @import {Outliner} from "./outliner.js" */
import { RestError, request } from "../../rest.js";
import { activity } from "../common/activity.js";
import { pause, runQuietly, startJob } from "../common/jobs.js";
import { isOutOfDate } from "../common/summary.js";

const AFTER_OWN_EDIT_MS = 250;
// The tab or the job that made the edit is about to score it.
const AFTER_OTHERS_EDIT_MS = 8_000;
const AFTER_FAILURE_MS = 1_000;

export class Rescoring {
  error = "";
  /** @type {Promise<void> | null} */
  running = null;
  /** The versions of the annotations that were scored last, so that no failure repeats for ever. */
  #tried = "";
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  /** She has made an edit since the last job started. */
  #isEdited = false;
  #fileCreated = "";
  #panel;
  #outliner;

  /** @param {Panel} panel @param {Outliner} outliner */
  constructor(panel, outliner) {
    const { editing, viewer, signal } = panel;
    this.#panel = panel;
    this.#outliner = outliner;
    this.#readFile();
    if (!viewer.canEdit) return;
    this.#schedule(0);
    editing.on("change", ({ isLocal }) => {
      this.#isEdited ||= isLocal;
      this.#schedule();
    });
    editing.on("item", () => this.#isEdited || this.#schedule());
    signal.addEventListener("abort", async () => {
      clearTimeout(this.#timer);
      if (!this.#isEdited) return;
      await Promise.all([outliner.fitting, this.running]);
      await editing.whenSaved();
      startJob("Rescore", editing.item).catch(() => {}); // The folder reads "out of date".
    });
  }

  async #readFile() {
    const { editing, viewer, update } = this.#panel;
    const file = await request("GET", `file/${editing.item.largeImage.fileId}`).catch(() => null);
    this.#fileCreated = file?.created ?? "";
    if (!this.isReplaced) return;
    if (viewer.canEdit) this.#schedule(0); // It tells by the pixels if this is the same slide.
    update();
  }

  /** Whether the item's file is another than the one that was scored. */
  get isReplaced() {
    const scored = this.#panel.editing.item.meta?.nephroloop_sources?.slide?.file;
    return Boolean(scored) && !scored.endsWith(this.#fileCreated);
  }

  get hasOutlines() {
    return this.#panel.editing.layers().length > 0 && !this.isReplaced;
  }

  get isOutOfDate() {
    const { editing } = this.#panel;
    const isChanged = this.#isEdited || this.isReplaced || isOutOfDate(editing.item);
    return editing.layers().length > 0 && isChanged;
  }

  /** Whether the figures are on their way. */
  get isUpdating() {
    const { viewer, editing } = this.#panel;
    return viewer.canEdit && !this.error && editing.saveState.status !== "failed";
  }

  retry() {
    [this.#tried, this.error] = ["", ""];
    this.#schedule(0);
    this.#panel.update();
  }

  #schedule(ms = this.#isEdited ? AFTER_OWN_EDIT_MS : AFTER_OTHERS_EDIT_MS) {
    clearTimeout(this.#timer);
    if (!this.#panel.signal.aborted) this.#timer = setTimeout(() => this.#start(), ms);
  }

  #start() {
    const { editing, viewer, update } = this.#panel;
    if (this.running || !this.isOutOfDate) return;
    // These jobs score the slide anyway. `whenSaved` would end a drag of an outline's points.
    const isBusy = ["Segment", "Sign off"].some((name) => activity(name, viewer.itemId).isRunning);
    if (isBusy || this.#outliner.fitting || editing.saveState.status !== "saved") {
      return this.#schedule(AFTER_OWN_EDIT_MS);
    }
    this.running = this.#run().finally(() => {
      this.running = null;
      this.#schedule(this.#isEdited ? 0 : undefined);
      update();
    });
  }

  async #run() {
    const { editing } = this.#panel;
    try {
      // From here on, the item itself says whether her edits are in its scores.
      const versions = editing.versions();
      await editing.refresh();
      const isSettled = editing.saveState.status === "saved" && editing.versions() === versions;
      if (!isSettled) return;
      this.#isEdited = false;
      if (!this.isOutOfDate) return;
      if (this.#tried === versions) {
        this.error ||= "The task Rescore ran, but left no scores that this panel can read.";
        return;
      }
      [this.#tried, this.error] = [versions, ""];
      await runQuietly("Rescore", editing.item);
      await editing.refresh();
    } catch (error) {
      this.error = /** @type {Error} */ (error).message;
      if (error instanceof RestError && !error.status) this.#tried = ""; // The network was cut.
      await pause(AFTER_FAILURE_MS);
    }
  }
}
