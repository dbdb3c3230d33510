// What the panel is built on. Coordinates are full-resolution pixels of the slide.

export type Point = { x: number; y: number };
export type Box = { left: number; top: number; right: number; bottom: number };
export type Ring = number[][];

/** An annotation element, in large_image's schema. It is never changed in place. */
export type Element = {
  id: string;
  type: string;
  group?: string;
  points?: Ring;
  holes?: Ring[];
  closed?: boolean;
  center?: number[];
  user?: Record<string, any>;
  [key: string]: any;
};

/** An element and its place. A new version of a layer gives its elements new ids. */
export type Shape = { layer: string; annotationId: string; element: Element };

export type Edit =
  /** The id is made for you, and so are the colours of its group. */
  | { add: Partial<Element>; layer: string }
  /** A new group brings its colours. `undefined` removes a key. */
  | { change: Shape; set: Partial<Element> }
  | { remove: Shape };

export type Layer = {
  name: string;
  /** The annotations that hold its current version. */
  annotationIds: string[];
  /** `attributes.nephroloop` of each that is loaded, with a model's `proposal` record. */
  records: Record<string, any>[];
  /** The annotations that mark it as reviewed on the whole slide. */
  reviewIds: string[];
  count: number;
  /** A layer of thousands of shapes is loaded only when it is shown. */
  isLoaded: boolean;
  isShown: boolean;
};

export type SaveState = {
  /** "failed" is being retried, and the edits are still on screen. */
  status: "saved" | "saving" | "failed";
  message: string;
};

export type EditingEvents = {
  /** Shapes or layers differ. `isLocal`: by an edit in this tab, with any tool, or its undo. */
  change: { layers: string[]; isLocal: boolean };
  saveState: SaveState;
  /** A layer was shown or hidden, here or in the viewer's own list. */
  shown: undefined;
  /** The item's metadata differ, and `editing.item` has them. */
  item: undefined;
};

/** The open slide's annotations. */
export interface Editing {
  /** Resolves when the layers are listed and all but the largest are loaded. */
  readonly ready: Promise<void>;
  /** The Girder item, kept up to date. */
  readonly item: Record<string, any>;
  readonly saveState: SaveState;
  readonly canUndo: boolean;
  readonly canRedo: boolean;
  layers(): Layer[];
  /**
   * Text that differs whenever the server's annotations do. The server itself sets
   * `item.meta.nephroloop_out_of_date` when they are no longer those that were scored.
   */
  versions(): string;
  /** The layer's current shapes, marks (`reviewed`, `ignore`) included. */
  shapes(layer: string): Shape[];
  /**
   * Show the edits at once, and save them. One call is one step of undo, unless `amend` joins it
   * to the step that returned that token. Returns the added and changed shapes, in order.
   */
  apply(edits: Edit[], options?: { amend?: object }): { shapes: Shape[]; step: object };
  /** The shape as it is now, even in a newer version of its layer; null if it is gone. */
  find(shape: Shape): Shape | null;
  /** Ctrl+Z, Ctrl+Shift+Z and Ctrl+Y are bound already. */
  undo(): void;
  redo(): void;
  /** Make an empty layer, unless the slide has it. `apply` adds only to a layer that exists. */
  createLayer(name: string): Promise<void>;
  deleteAnnotation(id: string): Promise<void>;
  setShown(layer: string, isShown: boolean): void;
  /** Ends a vertex drag, and resolves when the server has every edit. Await it before a job. */
  whenSaved(): Promise<void>;
  /** Read the server's state now, as after a job. It is also read every second. */
  refresh(): Promise<void>;
  /** Returns a function that stops listening. All listeners end when the slide is closed. */
  on<K extends keyof EditingEvents>(
    event: K,
    listener: (detail: EditingEvents[K]) => void,
  ): () => void;
}

/** While a tool has `down`, a drag with the left button goes to it, and does not pan. */
export type Tool = {
  cursor?: string;
  click?(point: Point, event: MouseEvent): void;
  hover?(point: Point): void;
  down?(point: Point, event: MouseEvent): void;
  drag?(point: Point): void;
  up?(point: Point): void;
};

export type SketchStyle = {
  color?: string;
  width?: number;
  fillOpacity?: number;
  dashed?: boolean;
};

/** The open slide on screen. */
export interface Viewer {
  readonly itemId: string;
  /** The Girder user, or null if nobody is logged in. */
  readonly user: Record<string, any> | null;
  /** False for a user with read access only. `apply` then changes nothing. */
  readonly canEdit: boolean;
  /** One of the viewer's own drawing tools is on, and the class keys are then its. */
  readonly isDrawing: boolean;
  /** The GeoJS map. */
  readonly map: any;
  readonly width: number;
  readonly height: number;
  readonly umPerPx: number | null;
  /** The viewer's two columns of panels. Add an element of class `s-panel` to one. */
  readonly columns: { left: HTMLElement; right: HTMLElement };
  /** What is in view between the two columns, and slide pixels for each screen pixel. */
  view(): Box & { scale: number };
  /** Fit a box between the two columns. */
  moveTo(box: Box): void;
  /** Resolves when the tiles in view have arrived, and the shown layers are painted. */
  whenDrawn(): Promise<void>;
  onMove(listener: () => void): () => void;
  /** Draw attention to one shape, or to none. */
  highlight(shape: Shape | null): void;
  /** Temporary outlines, which replace those of that name. */
  sketch(name: string, rings: Ring[], style?: SketchStyle): void;
  setTool(tool: Tool | null): void;
  /**
   * Keys pressed outside text fields and dialogs. Return true to keep a key from the viewer's own
   * shortcuts and from the browser.
   */
  onKey(listener: (event: KeyboardEvent) => boolean | undefined): () => void;
  /** Open another slide, or a place on this one, with no page load. */
  open(itemId: string, place?: Box): void;
}

/** `signal` aborts when the slide is closed. */
export type Slide = { viewer: Viewer; editing: Editing; signal: AbortSignal };

declare global {
  const girder: any;
  const geo: any;
  const $: any;
}
