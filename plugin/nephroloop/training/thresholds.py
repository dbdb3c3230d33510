"""Fit the probability at which a fine-tuned network's instances are proposed.

Fine-tuning makes a network surer of everything, so its parent's threshold lets false objects in.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nephroloop.models.card import LayerCard
from nephroloop.models.network import Network
from nephroloop.training.validation import Validation

_CANDIDATES = 0.6, 0.7, 0.75, 0.8, 0.85, 0.9
_TIE = 1.01
# Trained-on tissue shows few false objects, so a lower threshold must gain several true ones.
_LOWERING_COST_UM2 = 100_000


def with_fitted_threshold(
    card: LayerCard, network: Network, tissues: Sequence[Validation]
) -> LayerCard:
    """The card whose threshold for its first class leaves the least wrong area on the `tissues`."""
    own, *others = card.thresholds.proposed or (card.thresholds.to_propose(0),)
    values = sorted({own, *_CANDIDATES})
    cards = [
        replace(card, thresholds=replace(card.thresholds, proposed=(v, *others))) for v in values
    ]
    wrong = np.sum([[m.wrong_um2[-1] for m in t.measure_each(network, cards)] for t in tissues], 0)
    wrong += _LOWERING_COST_UM2 * (np.array(values) < own)
    best = [index for index in range(len(values)) if wrong[index] <= _TIE * wrong.min()]
    return cards[best[len(best) // 2]]  # Of equals, the middle one has the widest margins.
