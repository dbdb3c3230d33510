"""Keep what a model knew of PAS while it learns from other slides, with none of its old data."""

from dataclasses import replace

from nephroloop.annotations.truth import truth_of
from nephroloop.models.card import LayerCard
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.training.patches import PatchSampler
from nephroloop.training.sheets import make_sheet

_SEED = 1000  # Not that of the demo, or of any test.


def rehearsal_sampler(card: LayerCard, seed: int) -> PatchSampler | None:
    """Patches of a synthetic biopsy, whose labels are exact. None for a layer that it lacks."""
    biopsy = draw_biopsy(_SEED, length_um=3500, um_per_px=max(1, card.um_per_px / 2))
    layer = next((layer for layer in biopsy.layers if layer.name == card.name), None)
    truth = truth_of(layer, biopsy.slide) if layer else None
    if truth is None:
        return None
    # It says nothing of a class that the lab has added.
    truth = replace(truth, complete_for=frozenset(shape.group for shape in truth.objects))
    return PatchSampler([make_sheet(biopsy.slide, [truth], card)], ["synthetic"], seed)
