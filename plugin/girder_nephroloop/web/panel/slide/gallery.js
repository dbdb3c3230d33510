// The gallery: every glomerulus, vessel and likely miss, settled from the keys.

/** @import {Edit, Point} from "../../api.js" */
/** @import {Panel} from "../types.js" */
/** @import {Entry} from "./entries.js" */
import { classesOf, layerOf } from "../../editing/classes.js";
import { cornersOf } from "../../editing/geometry.js";
import { h } from "../common/dom.js";
import { overlaps, squareAround } from "../common/shapes.js";
import { ARTERIAL_COMPONENTS, GLOMERULI, summaryOf } from "../common/summary.js";
import { button, counted, kbd, swatch } from "../common/widgets.js";
import { Cards, COLUMNS } from "./cards.js";
import { accepting, entryAt, listEntries, moving, rejecting } from "./entries.js";
import { groupFor, keyOf, MEANINGS, NOUNS } from "./gallery_layers.js";
import {
  countsAs,
  crescentButtons,
  crescentKey,
  hasTypedCrescent,
  reclassified,
} from "./lesions.js";

/** @type {Record<string, number>} */
const STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -COLUMNS, ArrowDown: COLUMNS };
const CONTEXT_UM = 600;
const LAYERS = Object.keys(NOUNS);

export class Gallery {
  /** Whether its tab is open. Only then does the view follow it. */
  isOpen = false;
  #layer = GLOMERULI;
  /** @type {Map<string, Entry[]>} By layer. */
  #entries = new Map();
  #currentKey = "";
  #panel;
  #cards;

  /** @param {Panel} panel */
  constructor(panel) {
    this.#panel = panel;
    this.#cards = new Cards(panel, (entry) => this.#goTo(entry));
    const changed = () => {
      this.#entries.clear();
      this.#sketch();
    };
    const shown = [...LAYERS, ARTERIAL_COMPONENTS];
    panel.editing.on(
      "change",
      ({ layers }) => shown.some((own) => layers.includes(own)) && changed(),
    );
    panel.editing.on("item", changed);
    panel.editing.on("shown", changed);
    changed();
  }

  /** Those of the layer that is open. */
  get entries() {
    return this.#entriesOf(this.#layer);
  }

  /** How many are not settled, in every layer. */
  get left() {
    return LAYERS.flatMap((layer) => this.#entriesOf(layer)).filter((e) => !e.isSettled).length;
  }

  /** @param {string} layer */
  #entriesOf(layer) {
    const entries = this.#entries.get(layer) ?? listEntries(this.#panel, layer);
    this.#entries.set(layer, entries);
    return entries;
  }

  /** Those of every layer that is showing on the slide. */
  #onSlide() {
    const shown = this.#panel.editing.layers().filter((l) => l.isShown && LAYERS.includes(l.name));
    return shown.flatMap(({ name }) => this.#entriesOf(name));
  }

  get current() {
    return this.entries.find(({ key }) => key === this.#currentKey);
  }

  /** Choose what lies at a point of the slide, and say if anything does. @param {Point} point */
  chooseAt(point) {
    const entry = entryAt([...this.entries, ...this.#onSlide()], point);
    this.choose(entry);
    return Boolean(entry);
  }

  /** @param {Entry | undefined} entry */
  choose(entry) {
    this.#currentKey = entry?.key ?? "";
    this.#layer = entry?.layer ?? this.#layer;
    this.#sketch();
    this.#panel.update();
    this.#cards.reveal(this.#currentKey);
  }

  /** @param {Entry | undefined} entry */
  #goTo(entry) {
    const { viewer, editing, signal } = this.#panel;
    this.choose(entry);
    const umPerPx = summaryOf(editing.item)?.um_per_px ?? viewer.umPerPx ?? 1;
    const move = () => {
      if (entry?.key !== this.#currentKey || signal.aborted) return;
      viewer.moveTo(squareAround(entry.box, 2, CONTEXT_UM / umPerPx));
    };
    // The panel is painted first, since the slide can take far longer.
    requestAnimationFrame(() => setTimeout(move));
  }

  #sketch() {
    const { viewer } = this.#panel;
    const misses = this.#onSlide().filter((entry) => !entry.shape && !entry.isSettled);
    const rings = misses.map(({ ring }) => ring);
    viewer.sketch("likely misses", rings, { color: "#222", dashed: true });
    const frame = this.current ? [cornersOf(squareAround(this.current.box, 1.3))] : [];
    viewer.sketch("current", frame, { color: "#337ab7", width: 2 });
  }

  /** @param {(entry: Entry) => Edit[]} edits */
  #settle(edits) {
    const { viewer, editing, say } = this.#panel;
    const entry = this.current;
    if (!entry || !(this.isOpen || overlaps(viewer.view(), entry.box))) {
      say(`First click a ${NOUNS[this.#layer].one}, here or on the slide.`);
      return;
    }
    // The next key must not undo what she settled before, unless she is going through those again.
    const later = this.entries.slice(this.entries.indexOf(entry) + 1);
    const next = entry.isSettled ? later[0] : later.find(({ isSettled }) => !isSettled);
    if (edits(entry).length) editing.apply(edits(entry));
    if (this.isOpen && next) this.#goTo(next);
  }

  /** @param {(before: string) => string} change It may give a class of the other layer. */
  #reclassify(change) {
    const layers = this.#panel.editing.layers().map(({ name }) => name);
    this.#settle((entry) => {
      const group = change(entry.group);
      const isOwn = (layerOf(group) ?? entry.layer) === entry.layer;
      return isOwn ? accepting(entry, group) : moving(entry, group, layers);
    });
  }

  /** Those whose picture she has had in view, and has not settled. Likely misses stay out. */
  #seen() {
    return this.entries.filter((e) => e.shape && !e.isSettled && this.#cards.wasSeen(e));
  }

  #acceptSeen() {
    const seen = this.#seen();
    if (seen.length) this.#panel.editing.apply(seen.flatMap((entry) => accepting(entry)));
    const next = this.entries.find((entry) => entry.shape && !entry.isSettled);
    if (next) this.#goTo(next);
    const { one, many } = NOUNS[this.#layer];
    this.#panel.say(`Accepted ${counted(seen.length, one, many)}.`);
  }

  /** Ours, and any of the lab's own that the slide has. */
  #classes() {
    const present = this.entries.map(({ group }) => group).filter(Boolean);
    return [...new Set([...classesOf(this.#layer), ...present])].filter(
      (g) => !hasTypedCrescent(g),
    );
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const { key, shiftKey, repeat } = event;
    if (this.isOpen && key in STEPS) {
      const at = this.current ? this.entries.indexOf(this.current) + STEPS[key] : 0;
      this.#goTo(this.entries[Math.max(0, Math.min(at, this.entries.length - 1))]);
      return true;
    }
    const group = groupFor(LAYERS.flatMap(classesOf), event);
    const crescent = crescentKey(key.toLowerCase());
    let action;
    if (group) action = () => this.#reclassify((before) => reclassified(before, group));
    else if (crescent) action = () => this.#reclassify(crescent);
    else if (key === "Enter" && shiftKey && this.isOpen) action = () => this.#acceptSeen();
    else if (key === "Enter") action = () => this.#settle(accepting);
    else if (key === "Delete" || key === "Backspace") action = () => this.#settle(rejecting);
    // A key that is held down would settle what she has not seen.
    if (action && !repeat && this.#panel.viewer.canEdit) action();
    return Boolean(action);
  }

  /** The classes with their keys and counts. Each is a button too. */
  keysView() {
    const disabled = !this.#panel.viewer.canEdit;
    const groups = this.entries.filter(({ shape }) => shape).map(({ group }) => group);
    const classes = this.#classes().flatMap((group) => {
      const count = groups.filter((own) => countsAs(own, group)).length;
      const [key, meaning] = [keyOf(group), MEANINGS[group]];
      const title = `Class it as ${group}${meaning ? `: ${meaning}` : ""}`;
      const onclick = () => this.#reclassify((before) => reclassified(before, group));
      const label = group.replace(/ (glomerulus|artery)$/, "");
      const parts = [key && kbd(key), swatch(group), label, h("b", {}, count)];
      return key || count ? [button(group, { title, disabled, onclick }, parts)] : [];
    });
    const reject = {
      disabled,
      title: `It is no ${NOUNS[this.#layer].one}`,
      onclick: () => this.#settle(rejecting),
    };
    return h(
      "div.nl-keys",
      { key: "keys" },
      classes,
      this.#layer === GLOMERULI &&
        crescentButtons(groups, disabled, (change) => this.#reclassify(change)),
      button("reject", reject, kbd("Del"), "reject"),
    );
  }

  /** A button for each layer, with how much of it is left to check. */
  #layersView() {
    const others = LAYERS.filter((layer) => layer !== this.#layer);
    if (!others.some((layer) => this.#entriesOf(layer).length)) return null;
    const buttons = LAYERS.map((layer) => {
      const left = this.#entriesOf(layer).filter(({ isSettled }) => !isSettled);
      const isOpen = layer === this.#layer;
      const onclick = () => {
        this.#layer = layer;
        this.#goTo(left[0] ?? this.entries[0]);
      };
      const props = { onclick, class: isOpen && "active", "aria-pressed": String(isOpen) };
      return button(`gallery-${layer}`, props, layer, left.length > 0 && h("b", {}, left.length));
    });
    return h("div.nl-keys", { key: "layers" }, buttons);
  }

  view() {
    const { many } = NOUNS[this.#layer];
    if (!this.entries.length) {
      return [this.#layersView(), h("p.text-muted", {}, `No ${many} are outlined.`)];
    }
    const [disabled, seen] = [!this.#panel.viewer.canEdit, this.#seen().length];
    const accept = { disabled, repeats: true, onclick: () => this.#settle(accepting) };
    const acceptSeen = {
      disabled: disabled || !seen,
      title: `Accept the outlined ${many} that you have had in view`,
      onclick: () => this.#acceptSeen(),
    };
    return [
      this.#layersView(),
      this.#cards.view(this.entries, this.#currentKey),
      this.keysView(),
      h(
        "div.nl-keys",
        { key: "accept" },
        button("accept", accept, kbd("Enter"), "accept"),
        button("accept-seen", acceptSeen, kbd("⇧ Enter"), `accept the ${seen} seen`),
      ),
    ];
  }
}
