import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss

from nephroloop import InputError, outcome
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


@pytest.mark.parametrize(
    ("name", "score"), [("ifta_percent", IFTA), ("glomerulosclerosis_percent", SCLEROSIS)]
)
def test_each_score_has_its_own_adjusted_model_which_matches_scikit_learn(found, name, score):
    rows = [r for r in found["multivariable"] if (r["outcome"], r["score"]) == ("eGFR slope", name)]
    predictors = stats.zscore(np.column_stack([score, AGE, np.arange(40) % 2 == 0, EGFR]))
    betas = LinearRegression().fit(predictors, stats.zscore(SLOPES)).coef_
    assert [row["standardised"] for row in rows] == pytest.approx(betas)
    inflation = np.linalg.inv(np.corrcoef(predictors.T)).diagonal()
    assert [row["vif"] for row in rows] == pytest.approx(inflation)


def test_the_adjusted_odds_ratio_matches_scikit_learn(found):
    predictors = np.column_stack([IFTA, AGE, np.arange(40) % 2, EGFR])
    theirs = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(
        predictors, FAILED
    )
    assert found["logistic_adjusted"][0]["odds_ratio"] == pytest.approx(np.exp(theirs.coef_[0, 0]))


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
    assert "first biopsy is analysed, which leaves out the clinical rows 3" in findings.notes[-1]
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


def result_of(folder, clinical=CLINICAL, cohort=COHORT, *more, **options):
    return outcome(*saved(folder, cohort, clinical, *more), **options).to_json()


def changed(rows, index, **cells):
    return [row | cells if number == index else row for number, row in enumerate(rows)]


def retitled(rows, old, new):
    return [{new if title == old else title: cell for title, cell in row.items()} for row in rows]


R2 = stats.linregress(IFTA, EGFR).rvalue ** 2


@pytest.mark.parametrize(
    "clinical",
    [
        [
            {"eGFR (5 years)": 99 - n} | row
            for n, row in enumerate(retitled(CLINICAL, "eGFR", "Baseline eGFR (mL/min)"))
        ],
        retitled(CLINICAL, "eGFR", "eGFR (mL/min/1.73 m²)"),
        retitled(CLINICAL, "Patient ID", "Patient No."),
        [
            row | {"Patient ID": float(n), "Kidney failure": float(FAILED[n])}
            for n, row in enumerate(CLINICAL)
        ],
        [
            *CLINICAL,
            {"Patient ID": "Mean", "eGFR": "61 ± 20", "Kidney failure": "40%", "Sex": "20 M"},
        ],
    ],
    ids=["a later eGFR", "units", "Patient No.", "floats from pandas", "a summary row"],
)
def test_a_clinical_table_as_people_keep_it_gives_the_clean_result(clinical, tmp_path):
    found = result_of(tmp_path, clinical)
    assert found["linear"][0]["r2"] == pytest.approx(R2)
    assert found["logistic"][0]["failures"] == FAILED.sum()


@pytest.mark.parametrize(
    ("cells", "words", "options", "cases"),
    [
        ({"eGFR": 999}, "row 5, column 'eGFR', is 999, .*--missing 999", {"missing": [999]}, 39),
        ({"eGFR": -9}, "--missing -9", {"missing": "-9"}, 39),
        ({"Age": 999}, "column 'Age', is 999", {"missing": "age=999"}, 39),
        ({"eGFR": ">90"}, "a limit .*--censored", {"censored": "missing"}, 39),
        ({"eGFR": ">90"}, "a limit .*--censored", {"censored": "limit"}, 40),
        ({"Sex": "U"}, "3 values in the column 'Sex'", {"missing": "U"}, 39),
        ({"Baseline eGFR": 50}, "several columns .*--columns", {"columns": "egfr=eGFR"}, 40),
    ],
)
def test_a_doubtful_table_is_refused_and_the_named_option_settles_it(
    cells, words, options, cases, tmp_path
):
    with pytest.raises(InputError, match=words):
        result_of(tmp_path, changed(CLINICAL, 3, **cells))
    found = result_of(tmp_path, changed(CLINICAL, 3, **cells), **options)
    assert found["multivariable_fit"]["n"] == cases


def test_a_covariate_that_is_mostly_below_a_limit_is_still_a_number(tmp_path):
    clinical = [row | {"UPCR": "<0.1" if n < 30 else n / 10} for n, row in enumerate(CLINICAL)]
    found = result_of(tmp_path, clinical, censored="limit")
    assert [case["upcr"] for case in found["cases"][29:31]] == [0.1, 3]


def test_a_tables_own_titles_are_given_once_and_the_result_says_what_was_read(tmp_path):
    clinical = retitled(retitled(CLINICAL, "Patient ID", "Study code"), "eGFR", "GFR0")
    found = result_of(tmp_path, clinical, columns="patient=study code,eGFR=GFR0")
    assert found["linear"][0]["r2"] == pytest.approx(R2)
    read = found["read"][1]
    assert (read["columns"]["eGFR"], read["unused"]) == ("GFR0", ["Biopsy date"])
    with pytest.raises(InputError, match="has no column 'GFR1'"):
        result_of(tmp_path, columns="eGFR=GFR1")


def test_any_named_outcome_is_analysed_as_a_number_or_as_an_event(tmp_path):
    clinical = [
        row | {"eGFR 2 years": EGFR[n] / 2 + n, "Died": "ny"[n % 3 == 0]}
        for n, row in enumerate(CLINICAL)
    ]
    found = result_of(tmp_path, clinical, outcomes="eGFR 2 years,died", scores="ifta_percent")
    theirs = stats.linregress(IFTA, EGFR / 2 + np.arange(40)).rvalue ** 2
    assert [row["r2"] for row in found["linear"]] == pytest.approx([R2, theirs])
    assert [row["failures"] for row in found["roc"]] == [FAILED.sum(), 14]


def test_a_short_follow_up_gives_no_slope_unless_that_is_asked_for(tmp_path):
    short = [
        {"patient": 0, "date": day, "egfr": 80 - n}
        for n, day in enumerate(("2020-01-01", "2020-04-10"))
    ]
    visits = short + [visit for visit in FOLLOW_UP if visit["patient"]]
    found = result_of(tmp_path, CLINICAL, COHORT, visits)
    assert found["cases"][0]["eGFR slope"] is None
    assert "Clinical row 2: its eGFRs span only 100 days" in found["left_out"]
    found = result_of(tmp_path, CLINICAL, COHORT, visits, least_follow_up=90)
    assert found["cases"][0]["eGFR slope"] == pytest.approx(-3.6525)


def test_a_slides_flag_reaches_each_statistic_that_uses_it(tmp_path):
    cohort = changed(COHORT, 3, flags="Check this slide: little of it looks like kidney")
    found = result_of(tmp_path, CLINICAL, cohort)
    assert found["flags"] == ["Clinical row 5: Check this slide: little of it looks like kidney"]
    for table in (
        "linear",
        "dependent_r2",
        "multivariable_fits",
        "logistic",
        "roc",
        "mann_whitney",
    ):
        assert {row["flagged"] for row in found[table]} == {1}
    dropped = result_of(tmp_path, CLINICAL, cohort, flagged="drop")
    assert (dropped["linear"][0]["n"], dropped["flags"]) == (39, [])


def test_a_biopsys_figure_is_from_its_reviewed_or_pas_slide_and_disagreement_is_flagged(tmp_path):
    titles = "patient", "stain", "ifta_percent", "ifta_percent_status"
    slides = [
        (1, "H&E", 0, "provisional"), (1, "PAS", 80, "provisional"),
        (1, "silver", 2, "provisional"), (2, "PAS", 30, "provisional"), (2, "trichrome", 20, ""),
    ]  # fmt: skip
    found = result_of(tmp_path, CLINICAL, [dict(zip(titles, own, strict=True)) for own in slides])
    assert [case["ifta_percent"] for case in found["cases"]] == pytest.approx([80, 20])
    assert found["flags"] == ["Clinical row 3: Its slides' ifta_percent ranges from 0 to 80"]


def test_the_auc_and_its_interval_match_hanley_and_mcneils_example():
    """Hanley and McNeil 1982, table 1: an area of 0.893. DeLong's standard error is 0.0307."""
    ratings = np.repeat([1, 2, 3, 4, 5] * 2, [33, 6, 6, 11, 2, 3, 2, 2, 11, 33])
    found = regression.auc(ratings, np.repeat([0, 1], [58, 51]))
    assert (found["auc"], *found["interval"]) == pytest.approx((0.893, 0.833, 0.953), abs=5e-4)


def test_cox_and_kaplan_meier_match_the_leukaemia_trial_of_freireich(tmp_path):
    """Weeks of remission on 6-MP and on placebo. The censored are written as negative."""
    treated = [
        6,
        6,
        6,
        -6,
        7,
        -9,
        10,
        -10,
        -11,
        13,
        16,
        -17,
        -19,
        -20,
        22,
        23,
        -25,
        -32,
        -32,
        -34,
        -35,
    ]
    placebo = [1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23]
    cohort = [{"patient": n, "ifta_percent": n // 21} for n in range(42)]
    clinical = [
        {"patient": n, "ESKD": int(weeks > 0), "Follow-up time (weeks)": abs(weeks)}
        for n, weeks in enumerate(treated + placebo)
    ]
    assert (
        main(["outcome", *map(str, saved(tmp_path, cohort, clinical)), "--out", str(tmp_path)]) == 0
    )
    found = json.loads((tmp_path / "outcome.json").read_text())
    cox = found["cox"][0]
    assert (cox["hazard_ratio"], *cox["hazard_ratio_interval"]) == pytest.approx(
        (4.817, 2.147, 10.81), rel=5e-4
    )
    assert found["log_rank"][0]["chi2"] == pytest.approx(16.79, abs=0.005)
    (data,) = tmp_path.glob("outcome-figures/*-kaplan-meier.csv")
    assert ",23.0,0.448" in data.read_text()
    assert "Follow-up time (weeks)" in data.with_suffix(".svg").read_text()


def test_the_adjusted_cox_model_matches_lifelines(tmp_path):
    """The figures are those of `CoxPHFitter` in lifelines 0.30.3, for these tied times."""
    months = np.ceil((EGFR / 3 + np.arange(40) % 7 * 3) / 3) * 3
    clinical = [row | {"Time to event": months[n]} for n, row in enumerate(CLINICAL)]
    cox = result_of(tmp_path, clinical)["cox_adjusted"][0]
    assert (cox["hazard_ratio"], *cox["hazard_ratio_interval"], cox["p"]) == pytest.approx(
        (1.03740, 0.97296, 1.10611, 0.26175), abs=1e-5
    )


def test_dataframes_give_what_their_files_give():
    found = outcome(pd.DataFrame(COHORT), pd.DataFrame(CLINICAL).set_index("Patient ID"))
    assert found.to_json()["linear"][0]["r2"] == pytest.approx(R2)


def test_only_a_patients_earliest_biopsy_is_analysed_unless_all_are_asked_for(tmp_path):
    cohort = [*COHORT, {"slide": "again.svs", "patient": "000", "ifta_percent": 70}]
    later = CLINICAL[0] | {"slide": "again", "eGFR": 120, "Biopsy date": "2022-01-01"}
    clinical = [later, *(row | {"slide": n} for n, row in enumerate(CLINICAL))]
    assert result_of(tmp_path, clinical, cohort)["linear"][0]["r2"] == pytest.approx(R2)
    assert result_of(tmp_path, clinical, cohort, biopsies="all")["linear"][0]["n"] == 41
