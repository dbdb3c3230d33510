// Messages above the slide: a save that is failing, and anything else that she must know.

const area = document.createElement("div");
area.className = "nl-banners";
/** @type {Map<string, HTMLElement>} */
const banners = new Map();

/** @param {string} name It replaces the banner of that name.
 * @param {string} text Empty to remove it.
 * @param {"danger" | "warning"} [kind] She can close a warning. */
export function showBanner(name, text, kind = "warning") {
  if (banners.get(name)?.isConnected && banners.get(name)?.dataset.text === text) return;
  banners.get(name)?.remove();
  if (!text) return;
  const banner = document.createElement("div");
  banner.className = `alert alert-${kind}`;
  banner.dataset.text = text;
  banner.setAttribute("role", "alert");
  if (kind === "warning") {
    const close = { className: "close", textContent: "×", title: "Close" };
    banner.appendChild(Object.assign(document.createElement("button"), close)).onclick = () =>
      banner.remove();
  }
  banner.append(text);
  banners.set(name, banner);
  area.append(banner);
  document.body.append(area); // The app empties the body when someone logs in.
}
