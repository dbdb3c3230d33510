import pytest
from statsmodels.stats.proportion import proportion_confint

from nephroloop.scoring import bands

# The least percentage of each band after the first.
EDGES = {
    bands.banff_ci: (5.5, 25.5, 50.5),
    bands.banff_ct: (0.5, 25.5, 50.5),
    bands.oxford_t: (25.5, 50.5),
    bands.chronicity_points: (9.5, 25.5, 50.5),
    bands.donor_points: (0.5, 19.5, 50.5),
}


@pytest.mark.parametrize("rule", EDGES)
def test_every_edge_from_both_sides(rule):
    edges = EDGES[rule]
    assert [rule(edge - 0.1) for edge in edges] == list(range(len(edges)))
    assert [rule(edge) for edge in edges] == list(range(1, len(edges) + 1))
    assert (rule(0), rule(100)) == (0, len(edges))


def test_the_chronicity_totals():
    words = ["minimal"] * 2 + ["mild"] * 3 + ["moderate"] * 3 + ["severe"] * 3
    assert list(map(bands.chronicity_grade, range(11))) == words


def test_oxford_c_turns_at_a_quarter():
    assert [bands.oxford_c(count, 200) for count in (0, 1, 49, 50)] == [0, 1, 1, 2]


@pytest.mark.parametrize(
    ("glomeruli", "arteries", "verdict"),
    [
        (10, 2, "adequate"),
        (9, 2, "marginal"),
        (10, 1, "marginal"),
        (7, 1, "marginal"),
        (6, 2, "inadequate"),
        (10, 0, "inadequate"),
        (6, None, "inadequate"),
        (7, None, "arteries not counted"),
    ],
)
def test_adequacy(glomeruli, arteries, verdict):
    assert bands.adequacy(glomeruli, arteries) == verdict


@pytest.mark.parametrize(("part", "count"), [(0, 6), (3, 17), (40, 40)])
def test_the_interval_is_statsmodels(part, count):
    expected = [100 * end for end in proportion_confint(part, count, method="wilson")]
    assert bands.wilson_interval(100 * part / count, count) == pytest.approx(expected, abs=0.051)


def test_weibel_gomez():
    assert bands.weibel_gomez_um3(20_000) == pytest.approx(3.87e6, rel=0.001)
