import numpy as np
import pytest
from scipy import stats

from nephroloop.study.agreement.kappa import (
    RESAMPLES,
    bootstrap_interval,
    category_counts,
    fleiss,
)


def test_the_interval_of_fleiss_kappa_matches_scipys_bootstrap_from_the_same_seed():
    random = np.random.default_rng(1)
    grades = (random.uniform(0, 3, (30, 1)) + random.normal(0, 0.5, (30, 4))).round().clip(0, 3)
    counts = category_counts(grades)

    def by_definition(cases):
        own = grades[cases]
        agreeing = ((own[:, :, None] == own[:, None]).sum((1, 2)) - 4).mean() / 12
        by_chance = sum((own == grade).mean() ** 2 for grade in range(4))
        return (agreeing - by_chance) / (1 - by_chance)

    settings = {"n_resamples": RESAMPLES, "method": "percentile", "rng": np.random.default_rng(0)}
    theirs = stats.bootstrap([np.arange(30)], by_definition, **settings).confidence_interval
    assert bootstrap_interval(lambda cases: fleiss(counts[cases]), 30) == pytest.approx(theirs)
