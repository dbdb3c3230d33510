// Written by `make specs` from nephroloop/annotations/classes.py.

export const FORMAT_VERSION = 4;

export const STAIN_ORDER = ["PAS", "silver", "trichrome", "H&E"];

export const SLIDE_SUFFIXES = [".svs", ".ndpi", ".tif", ".tiff", ".btf", ".dcm", ".mrxs", ".scn", ".bif", ".vms", ".czi", ".jpg", ".jpeg", ".png", ".bmp", ".webp"];

export const LABEL_SUFFIXES = [".geojson", ".json", ".xml", ".mask.png", ".annotations", ".geojson.gz", ".json.gz", ".geojson.zip"];

export const CLASSES = [
  {"name": "glomerulus", "layer": "Glomeruli", "hotkey": "g", "style": {"lineColor": "rgb(255, 221, 0)", "fillColor": "rgba(255, 221, 0, 0.1)", "lineWidth": 2}},
  {"name": "sclerotic glomerulus", "layer": "Glomeruli", "hotkey": "x", "style": {"lineColor": "rgb(230, 0, 0)", "fillColor": "rgba(230, 0, 0, 0.1)", "lineWidth": 2}},
  {"name": "segmentally sclerotic glomerulus", "layer": "Glomeruli", "hotkey": "z", "style": {"lineColor": "rgb(255, 140, 0)", "fillColor": "rgba(255, 140, 0, 0.1)", "lineWidth": 2}},
  {"name": "glomerulus with crescent", "layer": "Glomeruli", "hotkey": null, "style": {"lineColor": "rgb(170, 110, 255)", "fillColor": "rgba(170, 110, 255, 0.1)", "lineWidth": 2}},
  {"name": "glomerulus with active crescent", "layer": "Glomeruli", "hotkey": null, "style": {"lineColor": "rgb(255, 0, 220)", "fillColor": "rgba(255, 0, 220, 0.1)", "lineWidth": 2}},
  {"name": "glomerulus with fibrous crescent", "layer": "Glomeruli", "hotkey": null, "style": {"lineColor": "rgb(110, 40, 190)", "fillColor": "rgba(110, 40, 190, 0.1)", "lineWidth": 2}},
  {"name": "segmentally sclerotic glomerulus with crescent", "layer": "Glomeruli", "hotkey": null, "style": {"lineColor": "rgb(170, 110, 255)", "fillColor": "rgba(170, 110, 255, 0.1)", "lineWidth": 2}},
  {"name": "segmentally sclerotic glomerulus with active crescent", "layer": "Glomeruli", "hotkey": null, "style": {"lineColor": "rgb(255, 0, 220)", "fillColor": "rgba(255, 0, 220, 0.1)", "lineWidth": 2}},
  {"name": "segmentally sclerotic glomerulus with fibrous crescent", "layer": "Glomeruli", "hotkey": null, "style": {"lineColor": "rgb(110, 40, 190)", "fillColor": "rgba(110, 40, 190, 0.1)", "lineWidth": 2}},
  {"name": "ifta", "layer": "IFTA", "hotkey": "f", "style": {"lineColor": "rgb(0, 170, 60)", "fillColor": "rgba(0, 170, 60, 0.1)", "lineWidth": 2}},
  {"name": "cortex", "layer": "Cortex", "hotkey": "k", "style": {"lineColor": "rgb(0, 130, 255)", "fillColor": "rgba(0, 130, 255, 0)", "lineWidth": 2}},
  {"name": "medulla", "layer": "Cortex", "hotkey": "d", "style": {"lineColor": "rgb(140, 100, 50)", "fillColor": "rgba(140, 100, 50, 0.1)", "lineWidth": 2}},
  {"name": "tubule", "layer": "Tubules", "hotkey": "t", "style": {"lineColor": "rgb(0, 190, 200)", "fillColor": "rgba(0, 190, 200, 0.1)", "lineWidth": 2}},
  {"name": "proximal tubule", "layer": "Tubules", "hotkey": null, "style": {"lineColor": "rgb(70, 130, 230)", "fillColor": "rgba(70, 130, 230, 0.1)", "lineWidth": 2}},
  {"name": "distal tubule", "layer": "Tubules", "hotkey": null, "style": {"lineColor": "rgb(120, 210, 130)", "fillColor": "rgba(120, 210, 130, 0.1)", "lineWidth": 2}},
  {"name": "atrophic tubule", "layer": "Tubules", "hotkey": "j", "style": {"lineColor": "rgb(255, 120, 0)", "fillColor": "rgba(255, 120, 0, 0.4)", "lineWidth": 2}},
  {"name": "tubulitis", "layer": "Tubules", "hotkey": null, "style": {"lineColor": "rgb(255, 0, 160)", "fillColor": "rgba(255, 0, 160, 0.4)", "lineWidth": 2}},
  {"name": "degenerated tubule", "layer": "Tubules", "hotkey": null, "style": {"lineColor": "rgb(150, 90, 20)", "fillColor": "rgba(150, 90, 20, 0.4)", "lineWidth": 2}},
  {"name": "tubule with cast", "layer": "Tubules", "hotkey": null, "style": {"lineColor": "rgb(150, 60, 220)", "fillColor": "rgba(150, 60, 220, 0.1)", "lineWidth": 2}},
  {"name": "atrophic tubule with cast", "layer": "Tubules", "hotkey": null, "style": {"lineColor": "rgb(200, 60, 0)", "fillColor": "rgba(200, 60, 0, 0.4)", "lineWidth": 2}},
  {"name": "bowman space", "layer": "Glomerular components", "hotkey": null, "style": {"lineColor": "rgb(150, 220, 255)", "fillColor": "rgba(150, 220, 255, 0.1)", "lineWidth": 2}},
  {"name": "tuft", "layer": "Glomerular components", "hotkey": "u", "style": {"lineColor": "rgb(40, 90, 255)", "fillColor": "rgba(40, 90, 255, 0.1)", "lineWidth": 2}},
  {"name": "crescent", "layer": "Glomerular components", "hotkey": "h", "style": {"lineColor": "rgb(0, 200, 120)", "fillColor": "rgba(0, 200, 120, 0.1)", "lineWidth": 2}},
  {"name": "cellular crescent", "layer": "Glomerular components", "hotkey": null, "style": {"lineColor": "rgb(0, 230, 200)", "fillColor": "rgba(0, 230, 200, 0.1)", "lineWidth": 2}},
  {"name": "fibrocellular crescent", "layer": "Glomerular components", "hotkey": null, "style": {"lineColor": "rgb(110, 200, 0)", "fillColor": "rgba(110, 200, 0, 0.1)", "lineWidth": 2}},
  {"name": "fibrous crescent", "layer": "Glomerular components", "hotkey": null, "style": {"lineColor": "rgb(0, 120, 70)", "fillColor": "rgba(0, 120, 70, 0.1)", "lineWidth": 2}},
  {"name": "sclerosis", "layer": "Glomerular components", "hotkey": null, "style": {"lineColor": "rgb(255, 70, 70)", "fillColor": "rgba(255, 70, 70, 0.1)", "lineWidth": 2}},
  {"name": "artery", "layer": "Arteries", "hotkey": "y", "style": {"lineColor": "rgb(0, 60, 255)", "fillColor": "rgba(0, 60, 255, 0.1)", "lineWidth": 2}},
  {"name": "arteriole", "layer": "Arteries", "hotkey": null, "style": {"lineColor": "rgb(0, 200, 255)", "fillColor": "rgba(0, 200, 255, 0.1)", "lineWidth": 2}},
  {"name": "arteriosclerotic artery", "layer": "Arteries", "hotkey": null, "style": {"lineColor": "rgb(20, 0, 110)", "fillColor": "rgba(20, 0, 110, 0.1)", "lineWidth": 2}},
  {"name": "arterial lumen", "layer": "Arterial components", "hotkey": null, "style": {"lineColor": "rgb(0, 150, 130)", "fillColor": "rgba(0, 150, 130, 0.1)", "lineWidth": 2}},
  {"name": "intima", "layer": "Arterial components", "hotkey": null, "style": {"lineColor": "rgb(170, 255, 0)", "fillColor": "rgba(170, 255, 0, 0.1)", "lineWidth": 2}},
  {"name": "artefact", "layer": "Artefacts", "hotkey": null, "style": {"lineColor": "rgb(70, 70, 70)", "fillColor": "rgba(70, 70, 70, 0.1)", "lineWidth": 2}},
  {"name": "blur", "layer": "Artefacts", "hotkey": null, "style": {"lineColor": "rgb(130, 130, 190)", "fillColor": "rgba(130, 130, 190, 0.1)", "lineWidth": 2}},
  {"name": "fold", "layer": "Artefacts", "hotkey": null, "style": {"lineColor": "rgb(190, 130, 0)", "fillColor": "rgba(190, 130, 0, 0.1)", "lineWidth": 2}},
  {"name": "blood", "layer": "Artefacts", "hotkey": null, "style": {"lineColor": "rgb(90, 0, 0)", "fillColor": "rgba(90, 0, 0, 0.1)", "lineWidth": 2}},
  {"name": "pen", "layer": "Artefacts", "hotkey": null, "style": {"lineColor": "rgb(0, 110, 110)", "fillColor": "rgba(0, 110, 110, 0.1)", "lineWidth": 2}},
  {"name": "2000 to 4000 nuclei per mm2", "layer": "Inflammation", "hotkey": null, "style": {"lineColor": "rgba(255, 235, 100, 0)", "fillColor": "rgba(255, 235, 100, 0.45)", "lineWidth": 0}},
  {"name": "4000 to 6000 nuclei per mm2", "layer": "Inflammation", "hotkey": null, "style": {"lineColor": "rgba(255, 160, 40, 0)", "fillColor": "rgba(255, 160, 40, 0.45)", "lineWidth": 0}},
  {"name": "6000 to 8000 nuclei per mm2", "layer": "Inflammation", "hotkey": null, "style": {"lineColor": "rgba(230, 50, 20, 0)", "fillColor": "rgba(230, 50, 20, 0.45)", "lineWidth": 0}},
  {"name": "8000 or more nuclei per mm2", "layer": "Inflammation", "hotkey": null, "style": {"lineColor": "rgba(120, 0, 50, 0)", "fillColor": "rgba(120, 0, 50, 0.45)", "lineWidth": 0}},
  {"name": "reviewed", "layer": null, "hotkey": "v", "style": {"lineColor": "rgb(0, 255, 255)", "fillColor": "rgba(0, 255, 255, 0)", "lineWidth": 2}},
  {"name": "ignore", "layer": null, "hotkey": "n", "style": {"lineColor": "rgb(110, 110, 110)", "fillColor": "rgba(110, 110, 110, 0.1)", "lineWidth": 2}},
];
