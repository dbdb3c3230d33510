// Girder's REST API, as the user who is logged in.

export class RestError extends Error {
  /** @param {number} status 0 if the server was not reached. @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string} path @param {Record<string, any>} [query] */
export function apiUrl(path, query) {
  return `${girder.rest.getApiRoot()}/${path}${query ? `?${new URLSearchParams(query)}` : ""}`;
}

/**
 * @param {string} method
 * @param {string} path Such as `item/${id}`.
 * @param {{query?: Record<string, any>, json?: any, form?: Record<string, any>,
 *   signal?: AbortSignal}} [options]
 * @returns {Promise<any>} The reply's JSON. It rejects with a RestError.
 */
export async function request(method, path, { query, json, form, signal } = {}) {
  const token = girder.auth.getCurrentToken() || girder.auth.cookie.find("girderToken");
  /** @type {Record<string, string>} */
  const headers = token ? { "Girder-Token": token } : {};
  if (json !== undefined) headers["Content-Type"] = "application/json";
  const body = form ? new URLSearchParams(form) : JSON.stringify(json);
  let reply;
  let content;
  try {
    reply = await fetch(apiUrl(path, query), { method, headers, body, signal, cache: "no-store" });
    const isJson = reply.headers.get("Content-Type")?.includes("json");
    content = isJson ? await reply.json() : null;
  } catch {
    throw new RestError(0, "The server cannot be reached.");
  }
  if (reply.ok) return content;
  // She may have logged in again in another tab.
  const latest = localStorage.getItem("girderToken") ?? girder.auth.cookie.find("girderToken");
  if (reply.status === 401 && latest) girder.auth.setCurrentToken(latest);
  throw new RestError(reply.status, content?.message || `The server answered ${reply.status}.`);
}
