"""Keep what a model knew of PAS while it learns from other slides, with none of its old data."""

from dataclasses import replace

import numpy as np

from nephroloop.annotations.classes import TUBULES, classes_of
from nephroloop.annotations.corrections.truth import ANY_CLASS, truth_of
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.models.card import LayerCard
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.training.patches import PatchSampler
from nephroloop.training.rasters import make_raster
from nephroloop.training.recipes import Recipe

_SEED = 1000  # Not that of the demo, or of any test.


def replay_sampler(card: LayerCard, recipe: Recipe, seed: int) -> PatchSampler | None:
    """Patches of a synthetic biopsy, whose labels are exact. None for a layer that it lacks."""
    if not classes_of(card.name):
        return None
    length_um = min(3500, 1000 * card.um_per_px + 500)
    biopsy = draw_biopsy(_SEED, length_um=length_um, um_per_px=np.clip(card.um_per_px / 2, 1, 2))
    layer = biopsy.layer(card.name)
    truth = truth_of(replace(layer, shapes=_as_known(layer, card)), biopsy.slide)
    assert truth
    # It says nothing of a class that the lab has added.
    truth = replace(truth, complete_for=frozenset(shape.group for shape in truth.objects))
    return PatchSampler(
        [make_raster(biopsy.slide, [truth], card)], ["synthetic"], card, recipe, seed
    )


def _as_known(layer: Layer, card: LayerCard) -> tuple[Shape, ...]:
    """Kinds of tubule are the lab's to teach: a drawing knows only where one ends."""
    if card.name != TUBULES:
        return layer.shapes
    return tuple(replace(s, group=ANY_CLASS) for s in layer.shapes)
