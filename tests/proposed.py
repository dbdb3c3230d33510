"""A small biopsy as a model might propose it, whichever model is the starter."""

from dataclasses import dataclass, replace
from functools import cache

from nephroloop.annotations.classes import COUNTABLE_LAYERS
from nephroloop.annotations.layer import History, Layer, Provenance, Shape
from nephroloop.synthetic.biopsy import DrawnBiopsy, draw_biopsy


@dataclass(frozen=True)
class Proposed:
    biopsy: DrawnBiopsy
    layers: list[Layer]
    glomeruli: tuple[Shape, ...]
    """Those that are proposed, the least certain first."""
    likely_miss: Shape
    false_alarm: Shape
    """A likely miss that is a tubule. The two are the least certain of all."""
    unsuspected: Shape
    vessel_layers: list[Layer]
    """They are not in `layers`."""


@cache
def proposed():
    biopsy = draw_biopsy(3, cores=3, length_um=2300, scar_share=0.25, um_per_px=2)

    def layer(name, shapes, misses=()):
        classes = tuple(dict.fromkeys(shape.group for shape in shapes))
        origin = Provenance(
            "1", "labels", classes, None, 2, biopsy.slide.size, name in COUNTABLE_LAYERS
        )
        return Layer(name, tuple(shapes), origin, History(round=1), tuple(misses))

    def found(shape, confidence=0.9):
        return replace(shape, area_um2=1.0, confidence=confidence, by_model=True)

    labels = sorted(biopsy.layer("Glomeruli").objects, key=lambda shape: shape.group)
    unsuspected, missed, *others = labels
    glomeruli = tuple(found(shape, 0.8 + n / 100) for n, shape in enumerate(others))
    tubule = max(biopsy.layer("Tubules").objects, key=lambda shape: shape.geometry.area)
    misses = found(missed, 0.6), found(replace(tubule, group="glomerulus"), 0.4)
    cortex, ifta, *vessels = (
        layer(name, list(map(found, biopsy.layer(name).objects)))
        for name in ("Cortex", "IFTA", "Arteries", "Arterial components")
    )
    layers = [layer("Glomeruli", glomeruli, misses), cortex, ifta]
    return Proposed(biopsy, layers, glomeruli, *misses, unsuspected, vessels)
