"""A biopsy's scores. What cannot be trusted is not given, or says why it is provisional."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import shapely
from shapely import Geometry

from nephroloop.annotations.geometry import solid, tissue_outline
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.annotations.precedence import mostly_inside
from nephroloop.annotations.vocabulary import GLOMERULI, IGNORE, REVIEWED, SCLEROTIC
from nephroloop.slides.slide import Slide

NO_TISSUE = "not assessable: no tissue"
_UNREVIEWED = "provisional: proposed by a model and not reviewed"
_NEEDS_OTHER_LAYERS = ("cortex_mm2", "ifta_percent", "banff_ci", "oxford_t")
_OF_GLOMERULI = ("glomeruli", "globally_sclerotic", "glomerulosclerosis_percent")


@dataclass(frozen=True)
class Scores:
    """None is "not assessable". `status` has the reason, and marks what is provisional."""

    slide: str
    um_per_px: float
    scale_source: str
    whole_slide: bool
    tissue_mm2: float
    glomeruli: int | None = None
    """Of all kinds, in all the tissue: a level that is repeated on the slide counts again."""
    globally_sclerotic: int | None = None
    glomerulosclerosis_percent: float | None = None
    cortex_mm2: float | None = None
    ifta_percent: float | None = None
    banff_ci: int | None = None
    oxford_t: int | None = None
    status: dict[str, str] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def summary(self) -> str:
        if self.tissue_mm2 == 0:
            return "No tissue"
        tissue = f"{self.tissue_mm2:.1f} mm² of tissue"
        if self.glomeruli is None:
            return tissue
        count = f"{self.glomeruli} glomerul{'us' if self.glomeruli == 1 else 'i'}"
        sclerotic = self.globally_sclerotic
        count += "" if sclerotic is None else f", {sclerotic} globally sclerotic"
        return f"{count}, in {tissue}" + " (provisional)" * ("glomeruli" in self.status)


def score(slide: Slide, layers: Sequence[Layer]) -> Scores:
    """Score the layers. If they were segmented within a region, the scores are that region's."""
    region = next((m.origin.region for m in layers if m.origin and m.origin.region), None)
    tissue = solid(tissue_outline(slide) & region) if region else tissue_outline(slide)
    status = dict.fromkeys(_NEEDS_OTHER_LAYERS, "not assessable: cortex and IFTA are not measured")
    figures: dict[str, Any] = {}
    glomeruli = next((layer for layer in layers if layer.name == GLOMERULI), None)
    if tissue.area == 0:
        status = dict.fromkeys(_OF_GLOMERULI + _NEEDS_OTHER_LAYERS, NO_TISSUE)
        figures = {"glomeruli": 0, "globally_sclerotic": 0}
        del status["glomeruli"], status["globally_sclerotic"]
    elif glomeruli is None:
        status |= dict.fromkeys(_OF_GLOMERULI, "not assessable: there is no Glomeruli layer")
    else:
        figures, notes = _count_glomeruli(glomeruli, tissue)
        status |= notes
    return Scores(
        slide=slide.name,
        um_per_px=slide.um_per_px,
        scale_source=slide.scale.source,
        whole_slide=region is None,
        tissue_mm2=round(tissue.area * slide.um_per_px**2 / 1e6, 4),
        status=status,
        **figures,
    )


def _count_glomeruli(layer: Layer, tissue: Geometry) -> tuple[dict[str, Any], dict[str, str]]:
    ignored = solid(union_of(layer.of(IGNORE)))
    objects = [s for s in layer.objects if not ignored.intersects(s.geometry.centroid)]
    # A lab's own kind, such as "crescentic glomerulus", is still a glomerulus.
    glomeruli = [s for s in objects if "glomerul" in s.group]
    counted = _outermost(glomeruli)
    total, sclerotic = len(counted), sum(shape.group == SCLEROTIC for shape in counted)
    unchecked = tissue - ignored - solid(union_of(layer.of(REVIEWED)))
    is_reviewed = not layer.history or layer.history.reviewed or unchecked.area < 0.01 * tissue.area
    status = {} if is_reviewed else dict.fromkeys(_OF_GLOMERULI, _UNREVIEWED)
    doubts = []
    if others := sorted({s.group or "no class" for s in objects if s not in glomeruli}):
        doubts.append(
            f"{len(objects) - len(glomeruli)} shapes are not counted ({', '.join(others)})"
        )
    if nested := len(glomeruli) - total:
        doubts.append(f"{nested} outlines inside others are not counted")
    if doubts:
        status = dict.fromkeys(_OF_GLOMERULI, f"provisional: {'; '.join(doubts)}")
    if not is_reviewed and layer.origin and SCLEROTIC not in layer.origin.classes:
        reason = "not assessable: the model is not trained for sclerotic glomeruli"
        return {"glomeruli": total}, status | dict.fromkeys(_OF_GLOMERULI[1:], reason)
    if not total:
        status["glomerulosclerosis_percent"] = "not assessable: no glomeruli"
    percent = round(100 * sclerotic / total, 1) if total else None
    return dict(zip(_OF_GLOMERULI, (total, sclerotic, percent), strict=True)), status


def _outermost(shapes: Sequence[Shape]) -> list[Shape]:
    """The brush paints a new shape over one of another group. Of twins, the later counts."""
    tree = shapely.STRtree([shape.geometry for shape in shapes])

    def is_covered(index: int, other: int) -> bool:
        own, theirs = shapes[index].geometry, shapes[other].geometry
        return mostly_inside(own, theirs) and (other > index or not mostly_inside(theirs, own))

    return [
        shape
        for index, shape in enumerate(shapes)
        if not any(
            is_covered(index, other) for other in tree.query(shape.geometry) if other != index
        )
    ]
