"""Each rater's figure for each slide, from her outlines."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

import numpy as np
import shapely
from shapely import Geometry

from nephroloop.annotations.classes import (
    CORTEX,
    GLOMERULI,
    IFTA,
    REVIEWED,
    SCLEROTIC,
    classes_of,
)
from nephroloop.annotations.counting import class_areas, ignored_area
from nephroloop.annotations.geometry import solid
from nephroloop.annotations.layer import Layer, union_of
from nephroloop.errors import InputError
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.slides.slide import Slide
from nephroloop.study.agreement.ratings import MODEL, Ratings


def ratings_of(
    layer: str, slides: Iterable[tuple[Slide, Mapping[str, Sequence[Layer]]]]
) -> Ratings:
    """From each slide's layers by rater. A rater who has that layer has finished it."""
    figures: dict[str, dict[str, float | None]] = {}
    overlaps: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros((2, 2)))
    for slide, by_rater in slides:
        biopsies = {
            name: AnnotatedSlide(slide, layers) for name, layers in sorted(by_rater.items())
        }
        domain = _shared_area(slide, layer, biopsies)
        areas = {
            name: solid(domain & _marked(own))
            for name, annotated in biopsies.items()
            if (own := annotated.layer(layer))
        }
        figures[slide.name] = {
            name: _sclerosis(biopsies[name], domain)
            if layer == GLOMERULI
            else 100 * area.area / domain.area
            for name, area in areas.items()
            if domain.area
        }
        for (first, own), (second, theirs) in combinations(areas.items(), 2):
            both = (own & theirs).area
            cells = [
                [domain.area - own.area - theirs.area + both, theirs.area - both],
                [own.area - both, both],
            ]
            overlaps[first, second] += np.clip(cells, 0, None) * slide.um_per_px**2
    rated = Counter(name for own in figures.values() for name in own)
    if not rated:
        raise InputError("No slide", f"has anyone's outlines of {layer}.")
    most = max((count for name, count in rated.items() if name != MODEL), default=0)
    raters = sorted(name for name, count in rated.items() if 2 * count >= most)
    measure = "glomerulosclerosis (%)" if layer == GLOMERULI else f"{layer} (% of the area)"
    ratings = Ratings(measure, raters, overlaps=dict(overlaps))
    ratings.left_out += [
        f"{n}: only {count} of {most} slides" for n, count in rated.items() if n not in raters
    ]
    for case, own_figures in figures.items():
        ratings.add(case, [own_figures.get(name) for name in raters])
    return ratings


def _shared_area(slide: Slide, layer: str, biopsies: Mapping[str, AnnotatedSlide]) -> Geometry:
    """Where everyone looked. There is one cortex for all, so that only the layer is compared."""
    in_turn = (biopsies[name] for name in sorted(biopsies, key=lambda name: name == MODEL))
    shared = next((own for own in in_turn if layer == IFTA and own.layer(CORTEX)), None)
    area = shared.cortex if shared else AnnotatedSlide(slide, []).tissue
    for own in filter(None, (annotated.layer(layer) for annotated in biopsies.values())):
        area = solid(area - ignored_area(own))
        if not own.is_reviewed_all_over and (regions := solid(union_of(own.of(REVIEWED)))):
            area = solid(area & regions)
    return area


def _marked(layer: Layer) -> Geometry:
    if layer.name == GLOMERULI:
        return union_of(layer.objects)
    return class_areas(layer)[classes_of(layer.name)[0]]


def _sclerosis(annotated: AnnotatedSlide, area: Geometry) -> float | None:
    shapely.prepare(area)
    groups = [shape.group for shape in annotated.glomeruli if area.intersects(shape.geometry)]
    return 100 * groups.count(SCLEROTIC) / len(groups) if groups else None
