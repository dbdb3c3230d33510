"""Each rater's figure for each slide, from her outlines."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from operator import eq as is_a

import numpy as np
import shapely
from shapely import Geometry

from nephroloop.annotations.classes import (
    CORTEX,
    GLOMERULI,
    IFTA,
    REVIEWED,
    SCLEROTIC,
    class_name,
    classes_of,
    layer_name,
)
from nephroloop.annotations.counting import class_areas, ignored_area, not_ignored, outermost
from nephroloop.annotations.geometry import solid
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.errors import InputError, OptionError
from nephroloop.options.choices import AUTO
from nephroloop.options.studies import AREA, COUNT, PERCENT, SCLEROSIS, RatingOptions
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.scoring.bands import BANFF_CI_TOPS
from nephroloop.slides.slide import Slide
from nephroloop.study.agreement.ratings import MODEL, Ratings
from nephroloop.study.flags import flags_of


def ratings_of(
    slides: Iterable[tuple[Slide, Mapping[str, Sequence[Layer]]]], options: RatingOptions
) -> Ratings:
    """From each slide's layers by rater. A rater who has that layer has finished it."""
    layer, measure = layer_name(options.layer), _measure(options)
    classes = tuple(map(class_name, options.classes or ()))
    figures: dict[str, dict[str, float | None]] = {}
    flags: dict[str, str] = {}
    overlaps: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros((2, 2)))
    seen: set[str] = set()
    for slide, by_rater in slides:
        raters = {
            name: AnnotatedSlide(slide, layers)
            for name, layers in sorted(by_rater.items())
            if name == MODEL or not options.raters or name in options.raters
        }
        domain = _shared_area(slide, layer, raters)
        shapes = {name: _shapes(own, layer) for name, own in raters.items() if own.layer(layer)}
        seen |= {shape.group for own in shapes.values() for shape in own}
        areas = {name: solid(domain & _area(raters[name], layer, classes)) for name in shapes}
        flags[slide.name] = ". ".join(flags_of(slide, by_rater.get(MODEL, ())))
        figures[slide.name] = {
            name: 100 * areas[name].area / domain.area
            if measure == AREA
            else _tallied(shapes[name], domain, classes, measure)
            for name in (shapes if domain.area else ())
        }
        for (first, own), (second, theirs) in combinations(areas.items(), 2):
            both = (own & theirs).area
            cells = [
                [domain.area - own.area - theirs.area + both, theirs.area - both],
                [own.area - both, both],
            ]
            if options.flagged == "keep" or not flags[slide.name]:
                overlaps[first, second] += np.clip(cells, 0, None) * slide.um_per_px**2
    rated = Counter(name for own in figures.values() for name in own)
    if not rated:
        raise InputError("No slide", f"has anyone's outlines of {layer}.")
    for name in (name for name in options.raters or () if name not in rated):
        raise OptionError("--raters", f"names {name!r}, who has no outlines of {layer}.")
    for name in (name for name in classes if not any(is_a(group, name) for group in seen)):
        raise OptionError("--classes", f"names {name!r}, which nobody outlined in {layer}.")
    most = max((count for name, count in rated.items() if name != MODEL), default=0)
    names = sorted(options.raters or (name for name, count in rated.items() if 2 * count >= most))
    things = " and ".join(classes) or layer
    titles = {AREA: f"{things} (% of the area)", COUNT: f"{things} (count)"}
    ratings = Ratings(
        titles.get(measure, "glomerulosclerosis (%)"),
        names,
        COUNT if measure == COUNT else PERCENT,
        MODEL if MODEL in names else None,
        BANFF_CI_TOPS if (layer, measure) == (IFTA, AREA) else (),
        overlaps=dict(overlaps),
    )
    for name in () if options.raters else (name for name in rated if name not in names):
        ratings.left_out.append(f"{name}: only {rated[name]} of {most} slides")
    for case, own_figures in figures.items():
        ratings.add(case, [own_figures.get(name) for name in names], flags[case])
    return ratings


def _measure(options: RatingOptions) -> str:
    is_of_all_glomeruli = layer_name(options.layer) == GLOMERULI and not options.classes
    if options.measure == SCLEROSIS and not is_of_all_glomeruli:
        raise OptionError("--measure", "sclerosis is of the layer Glomeruli, with no --classes.")
    if options.measure == AUTO:
        return SCLEROSIS if is_of_all_glomeruli else AREA
    return options.measure


def _shared_area(slide: Slide, layer: str, raters: Mapping[str, AnnotatedSlide]) -> Geometry:
    """Where everyone looked. There is one cortex for all, so that only the layer is compared."""
    in_turn = (raters[name] for name in sorted(raters, key=lambda name: name == MODEL))
    shared = next((own for own in in_turn if layer == IFTA and own.layer(CORTEX)), None)
    area = shared.cortex if shared else AnnotatedSlide(slide, []).tissue
    for own in filter(None, (annotated.layer(layer) for annotated in raters.values())):
        area = solid(area - ignored_area(own))
        if not own.is_reviewed_all_over and (regions := solid(union_of(own.of(REVIEWED)))):
            area = solid(area & regions)
    return area


def _shapes(annotated: AnnotatedSlide, name: str) -> list[Shape]:
    if name == GLOMERULI:
        return annotated.glomeruli
    layer = annotated.layer(name)
    return outermost(not_ignored(layer)) if layer else []


def _area(annotated: AnnotatedSlide, name: str, classes: Sequence[str]) -> Geometry:
    """Of those classes or, given none, of all. Medulla is no part of the Cortex layer's area."""
    layer = annotated.layer(name)
    assert layer
    if name == GLOMERULI:
        return union_of([shape for shape in annotated.glomeruli if _is_of(shape.group, classes)])
    classes = classes or (classes_of(name)[:1] if name in (CORTEX, IFTA) else ())
    areas = class_areas(layer).items()
    return shapely.union_all([area for group, area in areas if _is_of(group, classes)])


def _tallied(
    shapes: Sequence[Shape], area: Geometry, classes: Sequence[str], measure: str
) -> float | None:
    """The count, or the percentage that is globally sclerotic, of the shapes in `area`."""
    shapely.prepare(area)
    groups = [s.group for s in shapes if _is_of(s.group, classes) and area.intersects(s.geometry)]
    if measure == COUNT:
        return float(len(groups))
    return 100 * sum(is_a(group, SCLEROTIC) for group in groups) / len(groups) if groups else None


def _is_of(group: str, classes: Sequence[str]) -> bool:
    return not classes or any(is_a(group, name) for name in classes)
