import json

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss

from nephroloop import outcome
from nephroloop.cli.main import main
from nephroloop.study.outcomes import regression
from nephroloop.tables.writing import to_csv, to_xlsx

RANDOM = np.random.default_rng(0)
IFTA = RANDOM.uniform(0, 70, 40).round(1)
SCLEROSIS, AGE = (0.5 * IFTA + RANDOM.uniform(0, 30, 40)).round(1), RANDOM.integers(20, 80, 40)
EGFR = (100 - IFTA + RANDOM.normal(0, 12, 40)).round(1)
FAILED = IFTA + RANDOM.normal(0, 15, 40) > 40
SLOPES = -IFTA / 10 + RANDOM.normal(0, 1, 40)
COHORT = [
    {
        "slide": f"{n}.svs",
        "patient": f"{n:03}",
        "ifta_percent": IFTA[n],
        "glomerulosclerosis_percent": SCLEROSIS[n],
    }
    for n in range(40)
]
CLINICAL = [
    {"Patient ID": n, "eGFR": EGFR[n], "Kidney failure": ("no", "Yes")[int(FAILED[n])],
     "Age": int(AGE[n]), "Sex": "MF"[n % 2], "Biopsy date": "2020-01-01"}
    for n in range(40)
]  # fmt: skip
# The first and last lie outside the two years.
VISITS = {
    "2019-06-01": 9,
    "2020-01-01": 0,
    "2020-12-31": 365 / 365.25,
    "2021-12-31": 730 / 365.25,
    "2023-01-01": -9,
}
FOLLOW_UP = [
    {"patient": n, "date": d, "egfr": 80 + SLOPES[n] * t}
    for n in range(40)
    for d, t in VISITS.items()
]


def saved(folder, *tables):
    for index, rows in enumerate(tables):
        (folder / f"{index}.csv").write_bytes(to_csv(rows))
    return [folder / f"{index}.csv" for index in range(len(tables))]


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outcome")
    cohort, follow_up = map(str, saved(folder, COHORT, FOLLOW_UP))
    (folder / "c.xlsx").write_bytes(to_xlsx(CLINICAL))
    assert (
        main(
            [
                "outcome",
                cohort,
                str(folder / "c.xlsx"),
                "--follow-up",
                follow_up,
                "--out",
                str(folder),
            ]
        )
        == 0
    )
    return json.loads((folder / "outcome.json").read_text())


def test_linear_regression_matches_scipy(found):
    ours, theirs = found["linear"][0], stats.linregress(IFTA, EGFR)
    expected = theirs.slope, theirs.rvalue**2, (theirs.slope / theirs.stderr) ** 2, theirs.pvalue
    assert (ours["slope"], ours["r2"], ours["f"], ours["p"]) == pytest.approx(expected)


def test_the_slope_is_of_the_two_years_after_the_biopsy(found):
    assert [case["eGFR slope"] for case in found["cases"]] == pytest.approx(SLOPES)


def test_logistic_regression_matches_scikit_learn(found):
    theirs = LogisticRegression(C=np.inf, tol=1e-10).fit(IFTA[:, None], FAILED)
    p, design = theirs.predict_proba(IFTA[:, None])[:, 1], np.column_stack([np.ones(40), IFTA])
    variance = np.linalg.inv(design.T * p * (1 - p) @ design)[1, 1]
    chi2 = 80 * (log_loss(FAILED, np.full(40, FAILED.mean())) - log_loss(FAILED, p))
    expected = np.exp(theirs.coef_.item()), theirs.coef_.item() ** 2 / variance, chi2
    ours = found["logistic"][0]
    assert (ours["odds_ratio"], ours["wald"], ours["chi2"]) == pytest.approx(expected, rel=1e-4)


def test_mann_whitney_counts_the_pairs(found):
    wins = np.sign(IFTA[FAILED][:, None] - IFTA[~FAILED]) / 2 + 0.5
    assert found["mann_whitney"][0]["u"] == wins.sum()


def test_standardised_coefficients_and_vif_match_scikit_learn(found):
    predictors = stats.zscore(np.column_stack([IFTA, SCLEROSIS, AGE, np.arange(40) % 2 == 0, EGFR]))
    betas = LinearRegression().fit(predictors, stats.zscore(SLOPES)).coef_
    assert [row["standardised"] for row in found["multivariable"]] == pytest.approx(betas)
    inflation = np.linalg.inv(np.corrcoef(predictors.T)).diagonal()
    assert [row["vif"] for row in found["multivariable"]] == pytest.approx(inflation)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_test_between_dependent_r2_matches_steigers_example(sign):
    """Steiger 1980, case A: n = 103, and correlations of 0.4, 0.5 and 0.1."""
    noise = np.random.default_rng(0).normal(size=(103, 3))
    white = np.linalg.qr(noise - noise.mean(0))[0]
    first, second, end = np.linalg.cholesky([[1, 0.1, 0.4], [0.1, 1, 0.5], [0.4, 0.5, 1]]) @ white.T
    assert regression.dependent_r2(first, sign * second, end)["t"] == pytest.approx(
        -0.891, abs=0.001
    )


@pytest.mark.parametrize(
    ("failed", "words"), [(IFTA > 30, "perfect separation"), (IFTA < 0, "one class only")]
)
def test_separation_or_one_class_gets_an_explanation_and_no_number(failed, words, tmp_path):
    clinical = [{"patient": n, "ESKD": int(failed[n])} for n in range(40)]
    findings = outcome(*saved(tmp_path, COHORT, clinical), scores=["ifta_percent"])
    assert "logistic" not in findings.to_json()
    assert words in findings.notes[1]


def test_a_case_is_a_biopsy_whose_counts_are_never_added_and_the_rest_is_listed(tmp_path):
    titles = "slide", "patient", "biopsy", "glomeruli", "cortex_mm2", "ifta_percent"
    slides = [
        ("a", 1, "B1", 6, 1, 10),
        ("b", 1, "B1", 9, 3, 30),
        ("c", 1, "B2", 12, 1, 50),
        ("d", 2, "B3", 5, 1, 5),
    ]
    cohort = [dict(zip(titles, slide, strict=True)) for slide in slides]
    clinical = [{"biopsy": name, "patient": 1, "egfr": 50} for name in ("b1", "B2", "B9")]
    findings = outcome(*saved(tmp_path, cohort, clinical), scores=["glomeruli", "ifta_percent"])
    assert [(c["glomeruli"], c["ifta_percent"]) for c in findings.figures["cases"]] == [
        (9, 25),
        (12, 50),
    ]
    assert findings.left_out == [
        "d (biopsy B3, patient 2): has no clinical row",
        "Clinical row 4: no slide joined it",
    ]
    assert "1 patients have several biopsies" in findings.notes[-1]
    by_patient = [{"patient": 1, "egfr": 50}, {"patient": 2, "egfr": 60}]
    assert "fits more than one biopsy" in outcome(*saved(tmp_path, cohort, by_patient)).left_out[0]


def cases_of(folder, slides, rows):
    cohort = [
        dict(zip(("slide", "patient", "biopsy", "ifta_percent"), s, strict=True)) for s in slides
    ]
    found = outcome(*saved(folder, cohort, rows))
    return [(round(case["ifta_percent"], 6), case["eGFR"]) for case in found.figures["cases"]]


def test_a_biopsys_id_never_joins_it_to_another_patient(tmp_path):
    slides = [("a", "1", "1", 10), ("b", "2", "1", 20), ("c", "3", "", 30), ("d", "4", "9", 40)]
    ids = ("001", 1), ("002", 1), ("003", 5), ("005", 9)
    rows = [{"patient": p, "biopsy": b, "eGFR ml/min": int(p)} for p, b in ids]
    assert cases_of(tmp_path, slides, rows) == [(10, 1), (20, 2), (30, 3)]


def test_two_patients_slides_of_one_name_are_not_averaged(tmp_path):
    slides = [("a", "1", "", 10), ("a", "2", "", 90), ("b", "3", "", 30)]
    rows = [{"slide": "a", "eGFR": 1}, {"slide": "b", "eGFR": 3}]
    assert cases_of(tmp_path, slides, rows) == [(30, 3)]


def test_a_covariate_that_does_not_vary_is_named_and_the_model_is_kept(tmp_path):
    found = outcome(*saved(tmp_path, COHORT, [row | {"Sex": "M"} for row in CLINICAL]))
    assert found.figures["multivariable_fit"]["n"] == 40
    assert any("sex (male) does not vary" in note for note in found.notes)
    assert any("no column named hypertension, upcr" in note for note in found.notes)
