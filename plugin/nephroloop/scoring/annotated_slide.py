"""A slide's layers, sorted out for measuring: what counts, where it lies, and how sure it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from shapely import Geometry, MultiPolygon

from nephroloop.annotations.classes import (
    ARTEFACTS,
    ARTERIAL_COMPONENTS,
    ARTERIES,
    ARTERY,
    COMPONENTS,
    CORTEX,
    GLOMERULI,
    IFTA,
    TUBULES,
    layer_of,
    lineage,
)
from nephroloop.annotations.corrections.precedence import is_same_object
from nephroloop.annotations.counting import (
    artefact_area,
    class_areas,
    glomeruli_of,
    ignored_area,
    not_ignored,
    outermost,
    vessels_of,
)
from nephroloop.annotations.geometry import solid, tissue_outline
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.options.cores import usable_cores
from nephroloop.scoring.serial_sections import Levels, find_levels
from nephroloop.scoring.trust import Trust, trust_in
from nephroloop.scoring.vessel_walls import Vessel, measure_walls
from nephroloop.segmentation.interstitium import Tubulointerstitium
from nephroloop.slides.slide import Slide

# Donor biopsies have about 2.3 glomeruli in each mm² of cortex, so this much has some.
_CORTEX_WITH_GLOMERULI_MM2 = 2.5
_LEAST_KIDNEY_SHARE = 0.3
SMALLEST_LESION_UM2 = 200


@dataclass(frozen=True, eq=False)
class AnnotatedSlide:
    slide: Slide
    layers: Sequence[Layer]
    given_levels: str | None = None
    given_region: Geometry | None = None
    """Score only what lies in it."""

    def layer(self, name: str) -> Layer | None:
        return next((layer for layer in self.layers if layer.name == name), None)

    def lacks(self, name: str) -> str:
        """Why a layer gives no figures at all, or "" if it gives some."""
        if (trust := self.trust.get(name)) is None:
            return f"there is no {name} layer"
        origin = trust.layer.origin
        if origin and not trust.is_reviewed and self.slide.stain in origin.unassessable_stains:
            return f"the model's {name} is not reliable in this stain ({self.slide.stain})"
        return ""

    def in_region(self, shapes: list[Shape]) -> list[Shape]:
        return _centred_in(shapes, self.region)

    def mm2(self, area: Geometry) -> float:
        return area.area * self.slide.um_per_px**2 / 1e6

    @cached_property
    def region(self) -> Geometry | None:
        """The part that is scored, if it is not the whole slide."""
        origins = [m.origin for m in self.layers if m.name in (GLOMERULI, CORTEX, IFTA)]
        regions = [origin.region for origin in origins if origin and origin.region]
        regions += [] if self.given_region is None else [self.given_region]
        return solid(shapely.intersection_all(regions)) if regions else None

    @cached_property
    def tissue(self) -> Geometry:
        whole = tissue_outline(self.slide)
        return whole if self.region is None else solid(whole & self.region)

    @cached_property
    def artefacts(self) -> Geometry:
        return artefact_area(self.layer(ARTEFACTS))

    @cached_property
    def sound_tissue(self) -> Geometry:
        """The tissue that no artefact hides. Every area that is a denominator lies in it."""
        return solid(self.tissue - self.artefacts) if self.artefacts else self.tissue

    @cached_property
    def levels(self) -> Levels:
        return find_levels(self.slide, self.given_levels)

    @cached_property
    def cortex(self) -> Geometry:
        """People draw it past the tissue's edge, and glass is not cortex."""
        return solid(self._cortex_and_medulla["cortex"] & self.sound_tissue)

    @cached_property
    def medulla(self) -> Geometry:
        return solid(self._cortex_and_medulla["medulla"] & self.sound_tissue)

    @cached_property
    def _cortex_and_medulla(self) -> Mapping[str, Geometry]:
        return class_areas(self.layer(CORTEX) or Layer(CORTEX, ()))

    def cortex_for(self, name: str) -> Geometry:
        """The cortex that a layer does not ignore, and was looked for in."""
        layer = self.layer(name)
        ignored = ignored_area(layer) if layer else None
        area = solid(self.cortex - ignored) if ignored else self.cortex
        return (
            solid(area & layer.origin.region)
            if layer and layer.origin and layer.origin.region
            else area
        )

    @cached_property
    def ifta(self) -> Geometry:
        layer = self.layer(IFTA)
        return solid(class_areas(layer)["ifta"] & self.cortex) if layer else MultiPolygon()

    @cached_property
    def glomeruli(self) -> list[Shape]:
        """Of all kinds and on all levels, piece by piece."""
        layer = self.layer(GLOMERULI)
        shapes = self.in_region(glomeruli_of(layer)) if layer else []
        if not self.tissue:
            return []
        pieces = self.levels.pieces_of([shape.geometry for shape in shapes])
        centres = [shape.geometry.centroid.coords[0] for shape in shapes]
        return [
            shapes[i] for i in sorted(range(len(pieces)), key=lambda i: (pieces[i], centres[i]))
        ]

    @cached_property
    def glomeruli_by_level(self) -> np.ndarray:
        return self.levels.count_by_level([shape.geometry for shape in self.glomeruli])

    @property
    def counted_level(self) -> int:
        """The level with the most glomeruli. Counts are of it alone."""
        return int(self.glomeruli_by_level.argmax())

    @cached_property
    def all_tubules(self) -> list[Shape]:
        """Not those that a model proposed in a vessel."""
        layer = self.layer(TUBULES)
        shapes = [s for s in not_ignored(layer) if layer_of(s.group) == TUBULES] if layer else []
        return self.in_region(_not_proposed_in(outermost(shapes), self.vessels))

    @cached_property
    def vessels(self) -> list[Shape]:
        """The arteries and arterioles of all levels, each once.

        A model from version 0.3 finds them in Tubules. Its finds count until Arteries has a model.
        """
        layer, tubules = self.layer(ARTERIES), self.layer(TUBULES)
        shapes = vessels_of(layer) if layer else []
        for other in vessels_of(tubules) if tubules else ():
            is_replaced = other.by_model and layer and layer.origin
            if not (is_replaced or any(is_same_object(other.geometry, s.geometry) for s in shapes)):
                shapes.append(other)
        return _not_proposed_in(self.in_region(shapes), self.glomeruli)

    @cached_property
    def walls(self) -> list[Vessel]:
        """Each of `vessels`, with its lumen and wall."""
        layer = self.layer(ARTERIAL_COMPONENTS)
        return measure_walls(
            self.vessels, not_ignored(layer) if layer else [], self.slide.um_per_px
        )

    @cached_property
    def vessel_trust(self) -> Trust | None:
        """That of Arteries or, where no model proposed it, of Tubules, as up to version 0.3."""
        own, tubules = self.trust.get(ARTERIES), self.trust.get(TUBULES)
        if tubules is None or (own and (own.layer.origin or own.is_reviewed)):
            return own
        is_vouched = tubules.is_reviewed and bool(self.vessels)
        return tubules if is_vouched or tubules.knows(ARTERY) else own

    @cached_property
    def tubules(self) -> list[Shape]:
        """Those that are scored: where the cortex is known, only those in it."""
        return _centred_in(self.all_tubules, self._cortex_or_sound_tissue)

    @property
    def _cortex_or_sound_tissue(self) -> Geometry | None:
        if self.layer(CORTEX):
            return self.cortex
        return self.sound_tissue if self.artefacts else None

    @cached_property
    def counted_for_nuclei(self) -> Tubulointerstitium:
        return Tubulointerstitium(self.slide, self.cortex_for(TUBULES), self.layers)

    @cached_property
    def interstitial_nuclei(self) -> list[np.ndarray]:
        return list(self.counted_for_nuclei.interstitial_nuclei(usable_cores()))

    @cached_property
    def parts_um2(self) -> list[dict[str, float]]:
        """For each glomerulus, the area of each component that it has."""
        layer = self.layer(COMPONENTS)
        if layer is None:
            return [{} for _ in self.glomeruli]
        tree, parts = shapely.STRtree([shape.geometry for shape in layer.objects]), []
        for outline in (shape.geometry for shape in self.glomeruli):
            near = class_areas(layer, [layer.objects[i] for i in tree.query(outline, "intersects")])
            areas = {group: 1e6 * self.mm2(area & outline) for group, area in near.items()}
            parts.append({group: area for group, area in areas.items() if area and layer_of(group)})
        return parts

    @cached_property
    def drawn_lesions(self) -> list[set[str]]:
        """For each glomerulus, the classes that a person outlined in it, and their parents."""
        layer = self.layer(COMPONENTS)
        drawn = [shape for shape in not_ignored(layer) if not shape.by_model] if layer else []
        tree = shapely.STRtree([shape.geometry.representative_point() for shape in drawn])
        return [
            {
                name
                for i in tree.query(shape.geometry, "intersects")
                for name in lineage(drawn[i].group)
            }
            for shape in self.glomeruli
        ]

    def with_lesion(self, *groups: str) -> list[Shape]:
        """The glomeruli that have any of those components. A speck of a model's does not count."""
        return [
            shape
            for shape, areas, drawn in zip(
                self.glomeruli, self.parts_um2, self.drawn_lesions, strict=True
            )
            if drawn.intersection(groups)
            or sum(area for group, area in areas.items() if set(lineage(group)) & set(groups))
            >= SMALLEST_LESION_UM2
        ]

    @cached_property
    def flags(self) -> tuple[str, ...]:
        """Signs that the scale is wrong, or that this is not kidney. Each can mimic the other."""
        return (*filter(None, [self.slide.scale_mismatch]), *self._tissue_flags())

    def _tissue_flags(self) -> tuple[str, ...]:
        cortex, glomeruli = self.layer(CORTEX), self.layer(GLOMERULI)
        if not (cortex and cortex.origin and self.tissue.area):
            return ()
        if self.cortex.area + self.medulla.area < _LEAST_KIDNEY_SHARE * self.sound_tissue.area:
            return ("little of it looks like kidney",)
        if glomeruli and not self.glomeruli and self.mm2(self.cortex) > _CORTEX_WITH_GLOMERULI_MM2:
            return ("it has no glomeruli, so it may not be kidney cortex",)
        return ()

    @cached_property
    def trust(self) -> dict[str, Trust]:
        cortex = self.cortex if self.layer(CORTEX) else self.tissue
        applies = {IFTA: cortex, TUBULES: cortex}
        if self.layer(COMPONENTS):
            applies[COMPONENTS] = union_of(self.glomeruli)
        if self.layer(ARTERIAL_COMPONENTS):
            applies[ARTERIAL_COMPONENTS] = union_of(self.vessels)
        return {
            layer.name: trust_in(layer, applies.get(layer.name, self.tissue), self.flags)
            for layer in self.layers
            if layer.is_known
        }


def _not_proposed_in(shapes: list[Shape], others: list[Shape]) -> list[Shape]:
    """Each layer is found and corrected by itself, so two may hold the same object."""
    if not (shapes and others):
        return shapes
    centres = shapely.STRtree(shapely.centroid([shape.geometry for shape in shapes]))
    inside = set(centres.query([other.geometry for other in others], "contains")[1].tolist())
    return [shape for index, shape in enumerate(shapes) if not (shape.by_model and index in inside)]


def _centred_in(shapes: list[Shape], area: Geometry | None) -> list[Shape]:
    if area is None:
        return shapes
    shapely.prepare(area)
    inside = shapely.intersects(area, shapely.centroid([shape.geometry for shape in shapes]))
    return [shapes[index] for index in np.flatnonzero(inside)]
