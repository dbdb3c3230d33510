"""Each rater's figure for each slide, from her outlines."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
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
    TUBULES,
    class_name,
    classes_of,
    is_a,
    layer_name,
    name_key,
)
from nephroloop.annotations.corrections.routing import rated_layer
from nephroloop.annotations.counting import class_areas, ignored_area, not_ignored, outermost
from nephroloop.annotations.geometry import solid
from nephroloop.annotations.layer import Layer, Shape, sort_into_layers, union_of
from nephroloop.errors import InputError, OptionError
from nephroloop.options.choices import AUTO
from nephroloop.options.studies import AREA, COUNT, PERCENT, SCLEROSIS, RatingOptions
from nephroloop.scoring import uncounted
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.scoring.bands import BANFF_CI_TOPS
from nephroloop.slides.slide import Slide
from nephroloop.study.agreement.kappa import pixel_kappa
from nephroloop.study.agreement.ratings import MODEL, Ratings
from nephroloop.study.flags import flags_of


@dataclass(frozen=True)
class _RatedSlide:
    name: str
    figures: dict[str, float | None]
    """By rater. None where her outlines give no figure."""
    flags: tuple[str, ...]
    caveats: dict[str, str]
    """By rater: what is amiss in her outlines."""
    overlaps: dict[tuple[str, str], np.ndarray]
    classes: set[str]


def layers_by_rater(annotations: Mapping[str, Sequence[Layer]]) -> dict[str, list[Layer]]:
    """From each account's annotations. One account may hold "IFTA by Ann" and "IFTA by Bo"."""
    raters = {}
    for account, own in annotations.items():
        named = defaultdict(list)
        for annotation in own:
            if layer := rated_layer(annotation.name):
                rater = name_key(annotation.name).partition(" by ")[2]
                named[rater].append(replace(annotation, name=layer))
        # Her annotations that are no ratings count only for layers that she has not rated.
        rated = {layer.name for layers in named.values() for layer in layers}
        others = sort_into_layers(m for m in own if not rated_layer(m.name))
        raters[account] = [layer for layer in others if layer.name not in rated]
        for rater, layers in named.items():
            raters.setdefault(rater if len(named) > 1 else account, []).extend(
                sort_into_layers(layers)
            )
    return raters


def ratings_of(
    slides: Iterable[tuple[Slide, Mapping[str, Sequence[Layer]]]], options: RatingOptions
) -> Ratings:
    """From each slide's layers by rater. A rater who has that layer has finished it."""
    layer, measure = layer_name(options.layer), _measure(options)
    classes = tuple(map(class_name, options.classes or ()))
    rated = [_rated(slide, by_rater, layer, measure, classes) for slide, by_rater in slides]
    counts = Counter(name for slide in rated for name in slide.figures)
    if not counts.keys() - {MODEL}:
        raise InputError("No slide", f"has a person's outlines of {layer}.")
    for name in (name for name in options.raters or () if name not in counts):
        raise OptionError("--raters", f"names {name!r}. The raters are: {', '.join(counts)}.")
    for name in classes:
        if not any(is_a(group, name) for slide in rated for group in slide.classes):
            raise OptionError("--classes", f"names {name!r}, which nobody outlined in {layer}.")
    most = max(count for name, count in counts.items() if name != MODEL)
    names = sorted(options.raters or (name for name, count in counts.items() if 2 * count >= most))
    things = " and ".join(classes) or layer
    titles = {AREA: f"{things} (% of the area)", COUNT: f"{things} (count)"}
    ratings = Ratings(
        titles.get(measure, "glomerulosclerosis (%)"),
        names,
        COUNT if measure == COUNT else PERCENT,
        MODEL if MODEL in names else None,
        BANFF_CI_TOPS if (layer, measure) == (IFTA, AREA) else (),
    )
    for name in () if options.raters else (name for name in counts if name not in names):
        ratings.left_out.append(f"{name}: only {counts[name]} of {most} slides")
    for slide in rated:
        caveats = (f"{name}: {slide.caveats[name]}" for name in names if slide.caveats.get(name))
        flags = ". ".join([*slide.flags, *caveats])
        ratings.add(slide.name, [slide.figures.get(name) for name in names], flags)
        if slide.name in ratings.cases and not (flags and options.flagged == "drop"):
            for pair, areas in slide.overlaps.items():
                ratings.overlaps[pair] = ratings.overlaps.get(pair, 0) + areas
                if (kappa := pixel_kappa(areas)) is not None:
                    ratings.pixel_kappas.setdefault(pair, []).append(kappa)
    return ratings


def _rated(
    slide: Slide,
    by_rater: Mapping[str, Sequence[Layer]],
    layer: str,
    measure: str,
    classes: Sequence[str],
) -> _RatedSlide:
    raters = {name: AnnotatedSlide(slide, layers) for name, layers in sorted(by_rater.items())}
    domain = _shared_area(slide, layer, raters)
    # Medulla is no cortex.
    classes = classes or (classes_of(layer)[:1] if layer in (CORTEX, IFTA, TUBULES) else ())
    figures: dict[str, float | None] = {}
    areas, caveats, seen = {}, {}, set()
    for name, own in raters.items():
        if classes_of(layer) and (unmapped := uncounted.flags_of(own)):
            figures[name], caveats[name] = None, unmapped[0].rstrip(".")
        elif own.layer(layer):
            shapes, areas[name] = _shapes(own, layer), solid(domain & _area(own, layer, classes))
            seen |= {shape.group for shape in shapes}
            caveats[name] = uncounted.caveat_of(own, layer) if classes_of(layer) else ""
            if not domain.area:
                figures[name] = None
            elif measure == AREA:
                figures[name] = 100 * areas[name].area / domain.area
            else:
                figures[name] = _tallied(shapes, domain, classes, measure)
    overlaps = {}
    for (first, one), (second, other) in combinations(areas.items(), 2):
        both = (one & other).area
        cells = [
            [domain.area - one.area - other.area + both, other.area - both],
            [one.area - both, both],
        ]
        overlaps[first, second] = np.clip(cells, 0, None) * slide.um_per_px**2
    flags = flags_of(slide, by_rater.get(MODEL, ()))
    return _RatedSlide(slide.name, figures, flags, caveats, overlaps, seen)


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
    """Of those classes or, given none, of all."""
    layer = annotated.layer(name)
    assert layer
    if name == GLOMERULI:
        return union_of([shape for shape in annotated.glomeruli if _is_of(shape.group, classes)])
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
