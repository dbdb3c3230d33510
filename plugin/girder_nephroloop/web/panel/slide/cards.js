// The gallery's pictures. Only those near the view are fetched, and it knows which were in view.

/** @import {Ring} from "../../api.js" */
/** @import {Panel} from "../types.js" */
/** @import {Entry} from "./entries.js" */
import { ringOf } from "../../editing/geometry.js";
import { apiUrl } from "../../rest.js";
import { h } from "../common/dom.js";
import { colourOf, squareAround } from "../common/shapes.js";
import { icon } from "../common/widgets.js";

export const COLUMNS = 3;
const PICTURE_PX = 176;
const FETCHED_AHEAD = 5 * COLUMNS;
const SEEN_SHARE = 0.9;
// A card that only flashes by, in a scroll or while the panel is laid out, has not been seen.
const SEEN_MS = 400;

/** @param {Ring} ring */
const pointsOf = (ring) => ring.map(([x, y]) => `${x},${y}`).join(" ");

export class Cards {
  /** @type {Set<string>} The addresses of the pictures that have arrived. */
  #loaded = new Set();
  /** @type {Set<string>} Each picture that was in view, with the class that it showed. */
  #seen = new Set();
  /** @type {Map<string, number>} Those that are in view now, and since when. */
  #inView = new Map();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  /** @type {Entry[]} */
  #entries = [];
  #first = 0;
  #panel;
  #onChoose;

  /** @param {Panel} panel @param {(entry: Entry) => void} onChoose */
  constructor(panel, onChoose) {
    this.#panel = panel;
    this.#onChoose = onChoose;
  }

  /** @param {Entry} entry */
  wasSeen(entry) {
    return this.#seen.has(`${this.#picture(entry).href} ${entry.group}`);
  }

  #grid() {
    return this.#panel.viewer.columns.left.querySelector(".nl-cards");
  }

  /** @param {string} key */
  reveal(key) {
    requestAnimationFrame(() => {
      const index = this.#entries.findIndex((entry) => entry.key === key);
      this.#grid()?.children[index]?.scrollIntoView({ block: "nearest" });
    });
  }

  /** Note which cards are in view. */
  #look() {
    const grid = this.#grid();
    const frame = grid?.getBoundingClientRect();
    const [before, now] = [this.#inView, performance.now()];
    this.#inView = new Map();
    clearTimeout(this.#timer);
    if (!grid || !frame?.height || document.hidden) return;
    const bottom = Math.min(frame.bottom, window.innerHeight);
    const [seenBefore, firstBefore] = [this.#seen.size, this.#first];
    const rows = Math.ceil(this.#entries.length / COLUMNS);
    this.#first = COLUMNS * Math.floor((grid.scrollTop / grid.scrollHeight) * rows);
    for (const [offset, entry] of this.#entries.slice(this.#first).entries()) {
      const card = grid.children[this.#first + offset]?.getBoundingClientRect();
      if (!card || card.top > bottom) break;
      const share = (Math.min(card.bottom, bottom) - Math.max(card.top, frame.top)) / card.height;
      const { href } = this.#picture(entry);
      const key = `${href} ${entry.group}`;
      if (share < SEEN_SHARE || !this.#loaded.has(href) || this.#seen.has(key)) continue;
      const since = before.get(key) ?? now;
      if (now - since >= SEEN_MS) this.#seen.add(key);
      else this.#inView.set(key, since);
    }
    if (this.#inView.size) this.#timer = setTimeout(() => this.#look(), SEEN_MS / 4);
    if (this.#seen.size !== seenBefore || this.#first !== firstBefore) this.#panel.update();
  }

  /** The square around it, and the part of that which lies on the slide. @param {Entry} entry */
  #picture(entry) {
    const { itemId, width, height } = this.#panel.viewer;
    const square = squareAround(entry.box, 1.4);
    const [left, top] = [square.left, square.top].map((at) => Math.max(0, Math.round(at)));
    const right = Math.min(width, Math.round(square.right));
    const bottom = Math.min(height, Math.round(square.bottom));
    const query = { left, top, right, bottom, width: PICTURE_PX, height: PICTURE_PX };
    const href = apiUrl(`item/${itemId}/tiles/region`, { ...query, jpegQuality: 85 });
    return { square, href, x: left, y: top, width: right - left, height: bottom - top };
  }

  /** @param {Entry[]} entries @param {string} currentKey */
  view(entries, currentKey) {
    this.#entries = entries;
    requestAnimationFrame(() => this.#look());
    const inView = COLUMNS * Math.ceil(window.innerHeight / 2 / 90);
    const isNear = (/** @type {number} */ index) =>
      index >= this.#first - COLUMNS && index < this.#first + Math.max(inView, FETCHED_AHEAD);
    const cards = entries.map((e, index) => this.#card(e, e.key === currentKey, isNear(index)));
    const props = { key: "cards", role: "listbox", "aria-label": entries[0].layer };
    return h("div.nl-cards", { ...props, onscroll: () => this.#look() }, cards);
  }

  /** @param {Entry} entry @param {boolean} isCurrent @param {boolean} isNear */
  #card(entry, isCurrent, isNear) {
    const { shape, isSettled, group } = entry;
    const state = shape ? (isSettled ? "accepted" : "proposed") : isSettled ? "rejected" : "missed";
    const label = state === "accepted" ? icon("ok") : entry.label;
    return h(
      "div.nl-card",
      {
        ...{ key: entry.key, role: "option", "aria-selected": String(isCurrent) },
        ...{ "data-state": state, title: shape ? group : `Possibly a missed ${group}` },
        onclick: () => this.#onChoose(entry),
      },
      isNear && this.#outlined(entry),
      h("span", {}, label),
    );
  }

  /** @param {Entry} entry */
  #outlined(entry) {
    const { square, ...image } = this.#picture(entry);
    const side = square.right - square.left;
    const onload = () => {
      this.#loaded.add(image.href);
      this.#look();
    };
    return h(
      "svg",
      { viewBox: `${square.left} ${square.top} ${side} ${side}` },
      h("image", { ...image, key: image.href, preserveAspectRatio: "none", onload }),
      h("polygon", {
        points: pointsOf(entry.ring),
        stroke: entry.shape ? colourOf(entry.group, entry.shape.element) : "#222",
      }),
      entry.parts.map(({ element }) =>
        h("polygon", {
          points: pointsOf(ringOf(element)),
          stroke: colourOf(element.group ?? "", element),
        }),
      ),
    );
  }
}
