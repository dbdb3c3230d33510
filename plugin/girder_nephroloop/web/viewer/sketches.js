// Temporary outlines over the slide, which are never saved.

/** @import {Ring, SketchStyle} from "../api.js" */

export class Sketches {
  /** @type {Map<string, {rings: Ring[], style: SketchStyle}>} */
  #sketches = new Map();
  #canvas = document.createElement("canvas");
  #isDue = false;
  #map;

  /** @param {any} map */
  constructor(map) {
    this.#map = map;
    this.#canvas.className = "nl-sketches";
    map.node()[0].append(this.#canvas);
    map.geoOn([geo.event.pan, geo.event.resize], () => this.#sketches.size && this.#drawSoon());
  }

  /** @param {string} name @param {Ring[]} rings @param {SketchStyle} style */
  set(name, rings, style) {
    if (rings.length) this.#sketches.set(name, { rings, style });
    else if (!this.#sketches.delete(name)) return;
    this.#drawSoon();
  }

  #drawSoon() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      if (this.#canvas.isConnected) this.#draw();
    });
  }

  #draw() {
    const { width, height } = this.#map.size();
    this.#canvas.width = width * devicePixelRatio;
    this.#canvas.height = height * devicePixelRatio;
    this.#canvas.dataset.sketches = [...this.#sketches.keys()].join();
    const pen = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.lineJoin = "round";
    for (const { rings, style } of this.#sketches.values()) {
      pen.beginPath();
      for (const ring of rings) {
        ring.forEach(([x, y], index) => {
          const point = this.#map.gcsToDisplay({ x, y });
          pen[index ? "lineTo" : "moveTo"](point.x, point.y);
        });
        pen.closePath();
      }
      pen.fillStyle = pen.strokeStyle = style.color ?? "#0066ff";
      pen.globalAlpha = style.fillOpacity ?? 0;
      pen.fill();
      pen.globalAlpha = 1;
      pen.lineWidth = style.width ?? 2;
      pen.setLineDash(style.dashed ? [6, 4] : []);
      if (style.width !== 0) pen.stroke();
    }
  }
}
