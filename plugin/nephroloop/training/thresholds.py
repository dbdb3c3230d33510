"""Fit the probability at which a fine-tuned network's instances are proposed.

Fine-tuning makes a network surer of everything, so its parent's threshold lets false objects in.
It is never lowered: that would hide the loss of confidence that wrong labels cause.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nephroloop.models.card import LayerCard
from nephroloop.models.network import Network
from nephroloop.training.validation import Validation

_CANDIDATES = 0.75, 0.8, 0.85, 0.9
_TIE = 1.01


def with_fitted_threshold(
    card: LayerCard, network: Network, tissues: Sequence[Validation]
) -> LayerCard:
    """The card whose threshold for its first class leaves the least wrong area on the `tissues`."""
    own, *others = card.thresholds.proposed or (card.thresholds.to_propose(0),)
    values = [own, *(value for value in _CANDIDATES if value > own)]
    cards = [
        replace(card, thresholds=replace(card.thresholds, proposed=(v, *others))) for v in values
    ]
    wrong = np.sum([[m.wrong_um2[-1] for m in t.measure_each(network, cards)] for t in tissues], 0)
    return cards[int(np.argmax(wrong <= _TIE * wrong.min()))]  # Of equals, the least change.
