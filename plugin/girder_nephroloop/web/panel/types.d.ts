import type { Slide } from "../api.js";
import type { Folder } from "./folder/folder.js";

/** What every part of the panel is given. */
export type Panel = Slide & {
  folder: Folder;
  /** Draw the panel again, before the next frame. */
  update(): void;
  /** Show a short message, until the next key or click. */
  say(message: string): void;
};

export type Figure = {
  key: string;
  title: string;
  text: string;
  value: number | string | number[] | null;
  /** Why it is provisional or not assessable, or "". */
  status: string;
  is_provisional: boolean;
  /** For a count that an edit changes one for one: its classes, and the outlines that had them. */
  counts?: { classes: string[]; outlines: number };
};

export type LayerSummary = {
  name: string;
  review: string;
  is_reviewed: boolean;
  corrections: number;
  reviewed_mm2: number;
  /** The numbers of the views that are reviewed by other means than the sweep. */
  reviewed_views: string;
  /** If it was segmented in a region: the rings of each view that lie in that region. */
  view_parts: string[][] | null;
};

/** The item's `nephroloop_panel` metadata, from `nephroloop.report.panel`. A ring is "x,y x,y". */
export type Summary = {
  format: number;
  um_per_px: number;
  figures: Figure[];
  grades: Figure[];
  flags: string[];
  layers: LayerSummary[];
  likely_misses: { group: string; confidence: number; centre: string; ring: string }[];
  likely_vessels?: Summary["likely_misses"];
  /** Each is "left,top right,bottom". */
  views: string[];
  /** About how many of its glomeruli need correcting. The folder's queue goes by this. */
  uncertainty: number;
  sign_off: { by: string; at: string } | null;
};

export type Document = Record<string, any>;
export type View = { tag: string; props: Record<string, any>; children: (View | string)[] };
export type Child = View | string | number | false | null | undefined | Child[];
