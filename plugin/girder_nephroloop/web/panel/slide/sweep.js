// The sweep: Space steps through the tissue, and marks each view reviewed as she leaves it.

/** @import {Box} from "../../api.js" */
/** @import {LayerSummary, Panel} from "../types.js" */
import { REVIEWED } from "../../editing/classes.js";
import { boxOf, cornersOf } from "../../editing/geometry.js";
import {
  boxAround,
  covers,
  hasArea,
  isSameBox,
  reviewedRegion,
  squareAround,
} from "../common/shapes.js";
import { parseBox, parseRing, summaryOf } from "../common/summary.js";

const MARGIN = 1.04;
const COARSEST_UM_PER_SCREEN_PX = 3;

export class Sweep {
  /** The number of the view that she is at, or -1. */
  at = -1;
  /** @type {Box[]} */
  views = [];
  /** @type {Set<string>} The layers that were drawn while all of that view was on screen. */
  #shownWith = new Set();
  /** @type {Map<string, boolean[]>} For each layer, whether each view is reviewed. */
  #reviewed = new Map();
  #looks = 0;
  #panel;

  /** @param {Panel} panel */
  constructor(panel) {
    const { editing, viewer } = panel;
    this.#panel = panel;
    this.#readViews();
    editing.on("item", () => this.#readViews());
    editing.on("shown", () => this.#look());
    editing.on("change", ({ layers, isLocal }) => {
      for (const layer of layers) this.#reviewed.delete(layer);
      // A job or a colleague may have put outlines there that she has not been shown.
      for (const layer of isLocal ? [] : layers) this.#shownWith.delete(layer);
      if (!isLocal) this.#look();
    });
    viewer.onMove(() => this.#look());
  }

  get #summary() {
    return summaryOf(this.#panel.editing.item);
  }

  #readViews() {
    const before = this.views[this.at];
    this.views = (this.#summary?.views ?? []).map(parseBox);
    this.#reviewed.clear();
    const now = this.views[this.at];
    if (before && !(now && isSameBox(before, now))) this.goTo(-1);
    else this.#look();
  }

  /** The layers that are showing, which are those that the sweep reviews. */
  get layers() {
    const shown = this.#panel.editing.layers().filter((layer) => layer.isShown && layer.isLoaded);
    return shown.flatMap(
      ({ name }) => this.#summary?.layers.find((own) => own.name === name) ?? [],
    );
  }

  /** Whether the view has been on screen, with its tissue and outlines. */
  get isShown() {
    const { layers } = this;
    return layers.length > 0 && layers.every(({ name }) => this.#shownWith.has(name));
  }

  /** For each view, whether it is still to be reviewed in any of those layers. */
  left(layers = this.layers) {
    const reviewed = layers.map((layer) => this.#reviewedIn(layer));
    return this.views.map((_, n) => !layers.length || reviewed.some((views) => !views[n]));
  }

  /** @param {LayerSummary} layer */
  #reviewedIn(layer) {
    let reviewed = this.#reviewed.get(layer.name);
    if (!reviewed) {
      const marks = this.#panel.editing
        .shapes(layer.name)
        .filter(({ element }) => element.group === REVIEWED && hasArea(element))
        .map(({ element }) => boxOf(element));
      const isMarked = (/** @type {Box} */ box) => marks.some((mark) => isSameBox(mark, box));
      const otherwise = layer.reviewed_views.split(",");
      reviewed = this.views.map(
        (view, n) =>
          otherwise.includes(String(n)) || ringsOf(layer, view, n).map(boxAround).every(isMarked),
      );
      this.#reviewed.set(layer.name, reviewed);
    }
    return reviewed;
  }

  /** @param {number} number */
  goTo(number) {
    const { viewer, update } = this.#panel;
    const view = this.views[number];
    this.at = view ? number : -1;
    this.#shownWith.clear();
    viewer.sketch("sweep", view ? [cornersOf(view)] : [], { color: "#337ab7", width: 2 });
    if (view) viewer.moveTo(squareAround(view, MARGIN));
    this.#look();
    update();
  }

  /** Go to the next view that is left, after this one or else before it. */
  goOn() {
    const left = this.left();
    const later = left.indexOf(true, this.at + 1);
    this.goTo(later < 0 ? left.indexOf(true) : later);
  }

  #isOnScreen() {
    const [view, screen] = [this.views[this.at], this.#panel.viewer.view()];
    return Boolean(view) && covers(screen, view, 2 * screen.scale) && !this.#isTooSmall();
  }

  #isTooSmall() {
    const umPerPx = this.#summary?.um_per_px ?? 1;
    return this.#panel.viewer.view().scale * umPerPx > COARSEST_UM_PER_SCREEN_PX;
  }

  async #look() {
    const look = ++this.#looks;
    if (this.at < 0 || this.isShown || !this.#isOnScreen()) return;
    await this.#panel.viewer.whenDrawn();
    if (look !== this.#looks) return;
    for (const { name } of this.layers) this.#shownWith.add(name);
    this.#panel.update();
  }

  /** Mark this view as reviewed if she has been shown it, and go on. */
  step() {
    const { viewer, editing, say } = this.#panel;
    const view = this.views[this.at];
    if (!view) return this.goOn();
    if (!viewer.canEdit) return this.goTo(this.at + 1);
    if (!this.layers.length) return say("No layer is showing, so there is nothing to review.");
    if (!this.isShown) {
      if (!this.#isOnScreen()) this.goTo(this.at);
      return say(
        this.#isTooSmall()
          ? "The window is too small to review the tissue in. Make it larger."
          : "This view had not been drawn yet. Look at it, then press Space.",
      );
    }
    const edits = this.layers
      .filter((layer) => !this.#reviewedIn(layer)[this.at])
      .flatMap((layer) =>
        ringsOf(layer, view, this.at).map((r) => ({ add: reviewedRegion(r), layer: layer.name })),
      );
    if (edits.length) editing.apply(edits);
    this.goOn();
    if (this.at < 0) say("That was the last view. You can sign off.");
  }
}

/** Where a layer was looked for in a view. @param {LayerSummary} layer @param {Box} view */
const ringsOf = (layer, view, number = 0) =>
  layer.view_parts?.[number].map(parseRing) ?? [cornersOf(view)];
