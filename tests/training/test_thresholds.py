from types import SimpleNamespace

import pytest

from nephroloop.models.card import LayerCard, Thresholds
from nephroloop.training.thresholds import with_fitted_threshold

CARD = LayerCard("Glomeruli", ("a", "b"), 3, "", "", thresholds=Thresholds(proposed=(0.75, 0.8)))


@pytest.mark.parametrize(
    ("true", "false", "expected"),
    [
        ([0.97], [], 0.75),
        ([0.97], [0.87], 0.9),
        ([0.97, 0.77], [0.72], 0.75),
        ([0.97], [0.77], 0.8),
        ([0.72] * 6, [], 0.75),
    ],
)
def test_the_threshold_is_raised_only_to_leave_out_false_objects(true, false, expected):
    def measure_each(network, cards):
        bars = (card.thresholds.to_propose(0) for card in cards)
        wrong = (sum(p < bar for p in true) + sum(p >= bar for p in false) for bar in bars)
        return [SimpleNamespace(wrong_um2=[count * 20_000]) for count in wrong]

    fitted = with_fitted_threshold(CARD, None, [SimpleNamespace(measure_each=measure_each)])
    assert fitted.thresholds.proposed == (expected, 0.8)
