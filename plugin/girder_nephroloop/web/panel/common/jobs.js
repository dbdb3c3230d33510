// Start nephroloop's tasks, and follow their jobs.

/** @import {Document} from "../types.js" */
import { RestError, request } from "../../rest.js";

const [SUCCESS, ERROR, CANCELLED] = [3, 4, 5];
// A job repeats its progress every five seconds for as long as it lives.
const SILENT_WHEN_DONE_MS = 3_000;
const SILENT_WHEN_DEAD_MS = 120_000;

/** @type {Document[]} */
let tasks = [];

/** @param {number} ms */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Of the image that was added last, as `batch` chooses. @param {string} name */
async function taskNamed(name) {
  const find = () =>
    tasks
      .filter((task) => task.name === name && /nephroloop/i.test(task.image))
      .sort((a, b) => (a._id < b._id ? -1 : 1))
      .at(-1);
  if (!find()) tasks = await request("GET", "slicer_cli_web/cli", { query: { limit: 0 } });
  const task = find();
  if (task) return task;
  throw new Error(`The task ${name} is not installed. Ask the admin to run "nephroloop install".`);
}

/**
 * @param {string} task @param {Document} item A slide. @param {Document} [form]
 * @returns {Promise<string>} The job's id.
 */
export async function startJob(task, item, form) {
  const { _id } = await taskNamed(task);
  // The server fills in the last two only if they are sent empty.
  const filled = { ...form, slide: item.largeImage.fileId, girderApiUrl: "", girderToken: "" };
  try {
    return (await request("POST", `slicer_cli_web/cli/${_id}/run`, { form: filled }))._id;
  } catch (error) {
    tasks = []; // They may have been installed anew.
    throw error;
  }
}

/**
 * Resolves with the job when it has succeeded, and otherwise rejects with the reason.
 * @param {string} id @param {number} everyMs @param {(job: Document) => void} [onProgress]
 */
export async function followJob(id, everyMs, onProgress) {
  let heard = { updated: "", at: 0 };
  for (; ; await pause(everyMs)) {
    const job = await request("GET", `job/${id}`).catch(waitOutTheServer);
    if (!job) continue;
    if (job.updated !== heard.updated) heard = { updated: job.updated, at: Date.now() };
    const status = statusOf(job, Date.now() - heard.at);
    if (status === SUCCESS) return job;
    if (status === CANCELLED) throw new Error("It was cancelled.");
    if (status === ERROR) {
      const reason = isAtEnd(job) && job.progress.message;
      throw new Error(reason || "It stopped unexpectedly. Try again, or ask the archive's admin.");
    }
    onProgress?.(job);
  }
}

/** @param {unknown} error */
function waitOutTheServer(error) {
  if (!(error instanceof RestError) || (error.status && error.status < 500)) throw error;
}

/** @param {Document} job */
const isAtEnd = (job) => job.progress?.total > 0 && job.progress.current >= job.progress.total;

/**
 * slicer_cli_web 1.5 can race the worker, and leave a finished job inactive.
 * @param {Document} job @param {number} silentMs
 */
function statusOf(job, silentMs) {
  if ([SUCCESS, ERROR, CANCELLED].includes(job.status) || silentMs < SILENT_WHEN_DONE_MS) {
    return job.status;
  }
  if (job.log?.join("").includes("Traceback (most recent call last)")) return ERROR;
  if (isAtEnd(job) && job.status < 2) return SUCCESS;
  return job.progress?.total && silentMs > SILENT_WHEN_DEAD_MS ? ERROR : job.status;
}

/**
 * Run a task that the panel needs after an edit. Its job is then taken off the user's list.
 * @param {string} task @param {Document} item @param {Document} [form]
 * @returns {Promise<any>} What the task put on its job, if the form has an `answer_key`.
 */
export async function runQuietly(task, item, form) {
  const job = await followJob(await startJob(task, item, form), 150);
  if (job.status === SUCCESS) request("DELETE", `job/${job._id}`).catch(() => {});
  return job.meta?.answer;
}
