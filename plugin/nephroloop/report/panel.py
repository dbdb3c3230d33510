"""What the viewer's panel shows of a slide, so that it works out nothing itself.

`Summary` in girder_nephroloop/web/panel/types.d.ts has each field. Every listing of the folder
carries this, so outlines are short text, and the viewer's plots do not list their coordinates.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import shapely
from shapely import Geometry, Polygon

from nephroloop.annotations.classes import (
    ARTERIES,
    GLOMERULI,
    GLOMERULUS,
    REVIEWED,
    SCLEROTIC,
    UNLEARNED_LAYERS,
    classes_of,
    is_a,
)
from nephroloop.annotations.corrections.precedence import yield_to_corrections
from nephroloop.annotations.corrections.truth import has_truth, truth_of
from nephroloop.annotations.counting import ignored_area
from nephroloop.annotations.geometry import polygons_in, solid
from nephroloop.annotations.layer import Layer, union_of
from nephroloop.evaluation.review_queue import review_queue
from nephroloop.evaluation.sweep import plan_sweep
from nephroloop.report.rings import points_text, ring_text
from nephroloop.report.sign_off import SignOff
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.scoring.score_labels import GRADES, LABELS, value_text
from nephroloop.scoring.scores import Scores

Summary = Callable[[], dict[str, Any]]

FORMAT_VERSION = 1
_FIGURES = (
    "glomeruli",
    "globally_sclerotic",
    "glomerulosclerosis_percent",
    "ifta_percent",
    "atrophic_tubules_percent",
    "cortex_mm2",
)
_MOST_LIKELY_VESSELS = 12
_COUNTED = {"glomeruli": GLOMERULUS, "globally_sclerotic": SCLEROTIC}


def panel_summary(
    annotated: AnnotatedSlide, scores: Scores, sign_off: SignOff | None
) -> dict[str, Any]:
    glomeruli, figures = annotated.layer(GLOMERULI), scores.to_json()
    vessels = annotated.layer(ARTERIES)
    views = [shapely.box(*view) for view in plan_sweep(annotated.tissue, scores.um_per_px)]
    grades = (name for name in ("adequacy", *GRADES[scores.specimen]) if figures[name] is not None)
    shown = [n for n in _FIGURES if n != "atrophic_tubules_percent" or figures[n] is not None]
    region = [] if scores.whole_slide else ["These figures are for the segmented region only"]
    return {
        "format": FORMAT_VERSION,
        "um_per_px": scores.um_per_px,
        "figures": [_figure(scores, name) | _counts(scores, name, glomeruli) for name in shown],
        "grades": [_figure(scores, name) for name in grades],
        "flags": [*region, *scores.flags],
        "layers": [_layer(annotated, name, views) for name in annotated.trust],
        "likely_misses": _likely_misses(glomeruli) if glomeruli else [],
        "likely_vessels": _likely_misses(_strongest_misses(vessels, annotated.tissue))
        if vessels
        else [],
        "views": [points_text(np.reshape(view.bounds, (2, 2))) for view in views],
        "uncertainty": round(sum(e.score for e in review_queue(filter(None, [glomeruli]))), 2),
        "sign_off": sign_off,
    }


def _figure(scores: Scores, name: str) -> dict[str, Any]:
    value, status = getattr(scores, name), scores.status.get(name, "")
    return {
        "key": name,
        "title": LABELS[name][0],
        "text": value_text({name: value, "status": scores.status}, name),
        "value": value,
        "status": status,
        "is_provisional": scores.is_provisional(name),
    }


def _counts(scores: Scores, name: str, glomeruli: Layer | None) -> dict[str, Any]:
    """With serial sections, an edit on another level does not change the count."""
    if name not in _COUNTED or glomeruli is None or scores.levels > 1:
        return {}
    groups = [shape.group for shape in glomeruli.objects]
    classes = sorted(g for g in {*classes_of(GLOMERULI), *groups} if is_a(g, _COUNTED[name]))
    return {"counts": {"classes": classes, "outlines": sum(g in classes for g in groups)}}


def _layer(annotated: AnnotatedSlide, name: str, views: Sequence[Polygon]) -> dict[str, Any]:
    trust = annotated.trust[name]
    layer, region = trust.layer, trust.layer.origin and trust.layer.origin.region
    is_learned = has_truth(layer) and name not in UNLEARNED_LAYERS
    truth = truth_of(layer, annotated.slide) if is_learned else None
    points = union_of(mark for mark in layer.of(REVIEWED) if not mark.geometry.area)
    proposed = [shape.geometry for shape in layer.objects if shape.by_model]
    accepted = int(shapely.intersects(points, proposed).sum()) if points and proposed else 0
    return {
        "name": name,
        "review": str(trust),
        "is_reviewed": trust.is_reviewed,
        "corrections": accepted + len(truth.corrections) if truth else 0,
        "reviewed_mm2": round(annotated.mm2(truth.reviewed & annotated.tissue), 3) if truth else 0,
        "reviewed_views": ",".join(map(str, _reviewed_views(layer, annotated.tissue, views))),
        # Outside its region it has no outlines, and that must never be vouched for.
        "view_parts": [_parts(view, region) for view in views] if region else None,
    }


def _parts(view: Polygon, region: Geometry) -> list[str]:
    """A mark has no holes, so a part that has one is left out."""
    return [ring_text(part) for part in polygons_in(view & region) if not part.interiors]


def _reviewed_views(layer: Layer, tissue: Geometry, views: Sequence[Polygon]) -> list[int]:
    """Apart from the sweep's own marks, which the panel follows through each undo."""
    if layer.is_reviewed_all_over:
        return list(range(len(views)))
    marks = (m for m in layer.of(REVIEWED) if m.geometry.area and not m.by_panel)
    if (settled := solid(union_of(marks) | ignored_area(layer))).is_empty:
        return []
    left = solid(tissue - settled)
    return [number for number, view in enumerate(views) if not (view & left).area]


def _strongest_misses(layer: Layer, tissue: Geometry) -> Layer:
    """Many small things look a little like an arteriole. The largest matter most.

    The glass beside the tissue's edge can look like a lumen, and is left out.
    """
    misses = sorted(layer.likely_misses, key=lambda s: -(s.confidence or 0) * s.geometry.area)
    on_tissue = (s for s in misses if (s.geometry & tissue).area > s.geometry.area / 2)
    return replace(layer, likely_misses=tuple(islice(on_tissue, _MOST_LIKELY_VESSELS)))


def _likely_misses(layer: Layer) -> list[dict[str, Any]]:
    """One that she has outlined or dismissed stays listed, so that an undo brings it back."""
    if layer.origin is None:
        return []
    drawn = union_of(shape for shape in layer.objects if not shape.by_model)
    taken = [s for s in layer.likely_misses if drawn.contains(s.geometry.representative_point())]
    rejected = layer.history.rejected if layer.history else ()
    closed = [*(shape.geometry for shape in rejected), *polygons_in(ignored_area(layer))]
    others = [shape for shape in layer.likely_misses if shape not in taken]
    return [
        {
            "group": miss.group,
            "confidence": miss.confidence or 0,
            "centre": points_text(shapely.get_coordinates(miss.geometry.representative_point())),
            "ring": ring_text(max(polygons_in(miss.geometry), key=shapely.area)),
        }
        for miss in (*taken, *yield_to_corrections(others, layer.origin, layer.objects, closed))
    ]
