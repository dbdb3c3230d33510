"""The layers that rules make and no network: Artefacts, and the heat map Inflammation."""

from collections.abc import Sequence
from dataclasses import replace

from nephroloop.annotations.classes import (
    ARTEFACTS,
    CORTEX,
    GLOMERULI,
    IFTA,
    INFLAMMATION,
    TUBULES,
    classes_of,
    layer_name,
    name_key,
)
from nephroloop.annotations.corrections.rerun import with_proposals
from nephroloop.annotations.counting import artefact_area, class_areas
from nephroloop.annotations.geometry import solid, tissue_outline
from nephroloop.annotations.layer import History, Layer, Provenance, Shape
from nephroloop.models.model import Model
from nephroloop.options.choices import EVERY_LAYER
from nephroloop.progress import Progress
from nephroloop.segmentation.artefacts import find_artefacts
from nephroloop.segmentation.heat_map import heat_map
from nephroloop.segmentation.interstitium import Tubulointerstitium
from nephroloop.segmentation.region import Region
from nephroloop.slides.nuclei import why_no_nuclei
from nephroloop.slides.slide import Slide

_NEEDS = {ARTEFACTS: (CORTEX,), INFLAMMATION: (GLOMERULI, CORTEX, TUBULES)}


def plan_layers(model: Model, asked: Sequence[str] | None) -> tuple[list[str], list[str]]:
    """The layers to ask the model for, and those to make by rule. Artefacts go with the defaults.

    A lab's own network of either name takes the rule's place.
    """
    own = [name for name in _NEEDS if model.layer(name) is None]
    named = [name for name in own if name in map(layer_name, asked or ())]
    networks = [name for name in asked or () if layer_name(name) not in named]
    networks += [needed for name in named for needed in _NEEDS[name]]
    defaults = [layer.card.name for layer in model.select(None)]
    networks += defaults * (INFLAMMATION in named)
    chosen = [layer.card.name for layer in model.select(networks)]
    wanted = own if EVERY_LAYER in map(name_key, networks) else named
    wanted = [*wanted, *[ARTEFACTS] * (set(defaults) <= set(chosen))]
    return chosen, [name for name in own if name in wanted and set(_NEEDS[name]) <= set(chosen)]


def propose_artefacts(
    names: Sequence[str], slide: Slide, region: Region | None, current: Sequence[Layer]
) -> tuple[Shape, ...] | None:
    """None if there is nothing to show or to take back. It needs no network's result."""
    before = {layer.name: layer for layer in current}
    # Nothing new is taken out of what a person has vouched for.
    is_vouched = any(before[name].is_reviewed_all_over for name in (CORTEX, IFTA) if name in before)
    if ARTEFACTS not in names or is_vouched:
        return None
    shapes = find_artefacts(slide, region)
    return shapes if shapes or ARTEFACTS in before else None


def with_unlearned(
    names: Sequence[str],
    slide: Slide,
    proposals: Sequence[Layer],
    artefacts: tuple[Shape, ...] | None,
    current: Sequence[Layer],
    threads: int,
    progress: Progress,
) -> list[Layer]:
    """The networks' proposals, and after them those that `plan_layers` named."""
    layers = list(proposals)
    cortex = next((layer for layer in proposals if layer.name == CORTEX), None)
    if cortex and artefacts is not None:
        layers.append(_layer(ARTEFACTS, artefacts, cortex))
    if cortex and INFLAMMATION in names:
        corrected = with_proposals(current, layers)
        layers.append(_inflammation(slide, cortex, corrected, threads, progress))
    return layers


def _inflammation(
    slide: Slide,
    proposed: Layer,
    corrected: Sequence[Layer],
    threads: int,
    progress: Progress,
) -> Layer:
    """Having this layer, even empty, is what asks for the figures. `proposed` is the cortex."""
    layers = {layer.name: layer for layer in corrected}
    cortex = solid(class_areas(layers[CORTEX])["cortex"] & tissue_outline(slide))
    cortex = solid(cortex - artefact_area(layers.get(ARTEFACTS)))
    if (region := _origin(proposed).region) is not None:
        cortex = solid(cortex & region)
    tissue = Tubulointerstitium(slide, cortex, corrected)
    nuclei = tissue.interstitial_nuclei(threads, progress)
    return _layer(INFLAMMATION, () if why_no_nuclei(slide) else heat_map(tissue, nuclei), proposed)


def _origin(proposal: Layer) -> Provenance:
    assert proposal.origin
    return proposal.origin


def _layer(name: str, shapes: tuple[Shape, ...], cortex: Layer) -> Layer:
    """It is of the same run as `cortex`, but has nothing of that network's strengths or doubts."""
    run = _origin(cortex)
    origin = Provenance(run.model_id, run.model_name, classes_of(name), run.region, run.um_per_px)
    origin = replace(origin, slide_size=run.slide_size, countable=False)
    return Layer(name, shapes, origin, History(round=1))
