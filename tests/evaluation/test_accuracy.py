"""An evaluation's statistics, against SciPy, statsmodels and scikit-learn."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
from scipy import stats
from sklearn import metrics
from statsmodels.api import OLS, add_constant
from statsmodels.stats.weightstats import ttest_ind

from nephroloop.annotations.corrections.truth import Truth
from nephroloop.annotations.layer import Shape
from nephroloop.datasets.labelled_slides import LabelledSlide
from nephroloop.errors import OptionError
from nephroloop.evaluation.evaluator import EvaluationSlide, SlideResult
from nephroloop.evaluation.metrics import MEAN, compare
from nephroloop.evaluation.worst_places import worst_places
from nephroloop.study.accuracy.bootstrap import RESAMPLES
from nephroloop.study.accuracy.tables import evaluation_tables, fair_samples
from nephroloop.workflows.cross_validate import assign_folds

FIELD = shapely.box(0, 0, 100, 10)
PATIENTS = [f"p{number:02}" for number in (*range(12), 0, 0, 1, 7)]
SLIDES = [
    EvaluationSlide(
        LabelledSlide(Path(f"{number}.tif"), None, patient),
        {"site": "north" if patient < "p06" else "south", "stain": "PAS" if number < 12 else "H&E"},
    )
    for number, patient in enumerate(PATIENTS)
]


def strip(left, right, group="a"):
    return Shape(shapely.box(left, 0, right, 10), group)


def results_of(seed):
    """Each slide has one strip labelled, and another predicted. Also returns their pixels."""
    ends = np.random.default_rng(0).integers(30, 70, len(SLIDES))
    starts = np.random.default_rng(seed).integers(1, 25, len(SLIDES))
    results, x = [], np.arange(100)
    for slide, start, end in zip(SLIDES, starts, ends, strict=True):
        found = compare([strip(start, 60)], Truth((strip(0, end),), FIELD), ["a"], FIELD, 100)
        facts = [], frozenset(), slide.groups, 1.0, int(slide.patient[1:]) % 3 + 1
        results.append(SlideResult(slide, "Layer", False, found, *facts))
    return results, x < ends[:, None], (x >= starts[:, None]) & (x < 60)


RESULTS, LABELLED, PREDICTED = results_of(1)
OTHERS, _, OTHERS_PREDICTED = results_of(2)
DICE, OTHERS_DICE = (
    np.array(list(map(metrics.f1_score, LABELLED, own))) for own in (PREDICTED, OTHERS_PREDICTED)
)
OF_PATIENT = [np.flatnonzero(np.array(PATIENTS) == name) for name in sorted(set(PATIENTS))]


def row_of(table, results=None, **wanted):
    results = results or {"new": RESULTS, "old": OTHERS}
    wanted = {"model": "new", "class": "a", "metric": "dice", "by": ""} | wanted
    rows = evaluation_tables(results, fair_samples(results))[table]
    (row,) = (r for r in rows if all(r.get(key, value) == value for key, value in wanted.items()))
    return row


def scipy_interval(statistic):
    """`statistic` takes the slides of the patients who were drawn."""
    found = stats.bootstrap(
        (np.arange(len(OF_PATIENT)),),
        lambda drawn: statistic(np.concatenate([OF_PATIENT[int(n)] for n in drawn])),
        n_resamples=RESAMPLES, method="percentile", rng=np.random.default_rng(0),
    )  # fmt: skip
    return list(found.confidence_interval)


def pooled_dice(slides):
    both = (LABELLED & PREDICTED)[slides].sum()
    return 2 * both / (LABELLED[slides].sum() + PREDICTED[slides].sum())


def close(expected):
    return pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "statistic"),
    [
        ("mean", lambda slides: DICE[slides].mean()),
        ("median", lambda slides: np.median(DICE[slides])),
        ("pooled", pooled_dice),
    ],
)
def test_each_figure_and_its_interval_match_scipys_bootstrap_of_the_patients(name, statistic):
    row = row_of("summary")
    assert (row["slides"], row["patients"]) == (16, 12)
    assert row[name] == close(statistic(np.arange(16)))
    assert row[f"{name}_interval"] == close(scipy_interval(statistic))


def test_the_mean_iou_is_scikit_learns_with_background_as_a_class():
    expected = metrics.jaccard_score(LABELLED.ravel(), PREDICTED.ravel(), average="macro")
    assert row_of("summary", **{"class": MEAN, "metric": "iou"})["pooled"] == close(expected)


def test_the_spread_between_folds_is_of_each_folds_pooled_figure():
    folds = np.array([result.fold for result in RESULTS])
    figures, row = [pooled_dice(folds == fold) for fold in (1, 2, 3)], row_of("summary")
    assert [row["fold_mean"], row["fold_se"], row["fold_median"]] == close(
        [np.mean(figures), stats.sem(figures), np.median(figures)]
    )


def test_two_models_are_compared_on_each_patients_own_slides():
    row, differences = row_of("model_differences"), DICE - OTHERS_DICE
    assert row["mean_interval"] == close(scipy_interval(lambda slides: differences[slides].mean()))
    assert row["p"] == close(stats.wilcoxon([differences[own].mean() for own in OF_PATIENT]).pvalue)


def test_two_sites_are_compared_by_welchs_test_of_their_patients():
    means = [DICE[own].mean() for own in OF_PATIENT]
    row, is_south = row_of("group_differences", by="site"), np.array(PATIENTS) >= "p06"
    assert (row["group"], row["minus"]) == ("south", "north")
    assert row["mean"] == close(DICE[is_south].mean() - DICE[~is_south].mean())
    assert row["p"] == close(ttest_ind(means[6:], means[:6], usevar="unequal")[1])


def test_groups_that_share_patients_get_an_interval_and_no_p_value():
    row = row_of("group_differences", by="stain")
    assert row["p"] is None
    assert row["mean_interval"][0] < row["mean"] < row["mean_interval"][1]


def test_predicted_areas_are_regressed_on_labelled_ones_as_in_statsmodels():
    fit, row = OLS(PREDICTED.sum(1) / 10, add_constant(LABELLED.sum(1) / 10)).fit(), row_of("areas")
    assert [row["r2"], row["intercept_mm2"], row["slope"]] == close([fit.rsquared, *fit.params])


def test_a_slide_that_either_model_learned_from_is_left_out_for_both():
    results = {"new": RESULTS, "old": [replace(OTHERS[0], trained_on=True), *OTHERS[1:]]}
    assert row_of("summary", results)["mean"] == close(DICE[1:].mean())


def test_two_patients_give_no_interval():
    assert row_of("summary", {"new": RESULTS[:2]})["mean_interval"] is None


def test_a_class_that_is_missed_altogether_has_an_mcc_of_zero():
    missed = compare([], Truth((strip(0, 10),), FIELD), ["a"], FIELD, 1)
    assert missed.to_json()["classes"]["a"]["mcc"] == 0


def test_the_worst_place_is_the_widest_and_not_a_long_sliver():
    field, missed = shapely.box(0, 0, 5000, 1000), Shape(shapely.box(900, 500, 1000, 600), "a")
    truth = Truth((Shape(shapely.box(0, 0, 5000, 10), "a"), missed), field)
    mistaken = compare([], truth, ["a"], field, 1).mistaken
    first, _ = worst_places(mistaken, truth.objects, [], 1)
    assert (first.labelled_as, first.predicted_as) == ("a", "background")
    assert first.view.contains(missed.geometry)


def test_a_class_that_the_labels_leave_out_is_never_among_the_errors():
    truth = Truth((), FIELD, frozenset("a"))
    mistaken = compare([strip(0, 50, "b")], truth, ["a", "b"], FIELD, 1).mistaken
    assert worst_places(mistaken, [], [], 1) == []


@pytest.mark.parametrize("seed", range(3))
def test_folds_are_even_in_all_and_within_each_site(seed):
    fold_of = assign_folds(SLIDES, set(SLIDES), 3, seed)
    north, south = ([fold_of[name] for name in own] for own in (PATIENTS[:6], PATIENTS[6:12]))
    assert sorted(north) == sorted(south) == [1, 1, 2, 2, 3, 3]


def test_more_folds_than_patients_to_train_on_are_refused():
    with pytest.raises(OptionError, match="with 2 patients to train on"):
        assign_folds(SLIDES, set(SLIDES[:2]), 3, 0)
