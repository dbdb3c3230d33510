"""`agree` on tables as people keep them: the clean table's result, or a refusal with the cure."""

import csv
import io
import json
from xml.etree import ElementTree

import numpy as np
import pandas
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from nephroloop import InputError, agree
from nephroloop.cli.main import main
from nephroloop.options.studies import RatingOptions
from nephroloop.study.agreement.icc import absolute_icc
from nephroloop.study.agreement.kappa import cohen
from nephroloop.tables.reading import parse_table
from nephroloop.tables.table import ReadSettings
from nephroloop.tables.writing import to_csv
from nephroloop.workflows.agree import agree_on_table

RANDOM = np.random.default_rng(0)
VALUES = (RANDOM.uniform(10, 70, (14, 1)) + RANDOM.normal(0, 3, (14, 3))).round(1)
ROWS = [
    {"case": f"K{n:02}", "Ann": a, "Bo": b, "Cy": c} for n, (a, b, c) in enumerate(VALUES.tolist())
]
ICC = absolute_icc(VALUES)


def found_in(rows, **given):
    options = RatingOptions(**given)
    table = parse_table("t.csv", to_csv(rows), ReadSettings.of(options))
    return agree_on_table(table, options).to_json()


def with_column(title, values):
    return [row | {title: value} for row, value in zip(ROWS, values, strict=True)]


def with_row(name, values):
    return [*ROWS, dict(zip(ROWS[0], [name, *values.round(1)], strict=True))]


def table_of(values):
    return [
        {"case": n} | dict(zip("ABCDEFGHIJKLMN", row, strict=False)) for n, row in enumerate(values)
    ]


@pytest.mark.parametrize(
    "rows",
    [
        with_column("patient", range(100200, 100214)),
        with_column("Age (years)", range(30, 44)),
        with_column("Mean of raters", VALUES.mean(1)),
        with_column("Comments by Bo", ["2 folds"] * 14),
        with_row("Grand Total", VALUES.sum(0)),
        with_row("Mean (n = 14)", VALUES.mean(0)),
        [*ROWS, {"case": "* read twice"}],
    ],
    ids=range(7),
)
def test_what_is_no_rater_and_no_case_is_left_out_and_listed(rows):
    found = found_in(rows)
    assert (found["icc2_1"], len(found["left_out"])) == (pytest.approx(ICC), 1)


@pytest.mark.parametrize(
    ("title", "values", "words"),
    [
        ("Lab", range(100200, 100214), "may not be on one scale"),
        ("Dee", VALUES[:, 0] / 100, "may not be on one scale"),
        ("Weight", [60, 80] * 7, "is unrelated to the others"),
        ("Mittelwert", VALUES.mean(1).round(1), "is the mean of the others"),
        ("Ann (second reading)", VALUES[:, 0] + 1, "several measures or readings"),
        ("Dee", ["mild", "severe"] * 7, "has words in the column 'Dee'"),
    ],
)
def test_a_column_that_may_be_no_rater_is_refused_until_the_raters_are_named(title, values, words):
    with pytest.raises(InputError, match=f"{words}.*--raters"):
        found_in(with_column(title, values))
    assert found_in(with_column(title, values), raters="ann,Bo,Cy")["icc2_1"] == pytest.approx(ICC)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (with_row("Summe", VALUES.sum(0)), "'Summe' that sums up the others"),
        (with_row("k00", VALUES[0]), "names the case 'k00', as row 2 does"),
        ([ROWS[0] | {"case": "001"}, ROWS[1] | {"case": "1"}, *ROWS[2:]], "as row 2 does"),
        ([ROWS[0] | {"Bo": 999}, *ROWS[1:]], "--missing 999"),
        (
            [{name: row[name] for name in ("Ann", "Bo", "Cy")} for row in ROWS],
            "could name the cases",
        ),
        (table_of([["ci1", "ct1"]] * 3), "other ratings are grades of 'ci'"),
        (table_of([["severe", "sevre"], ["severe", "severe"]]), "where others write 'severe'"),
        (table_of([["0.3%", "0.4%"]] * 3), "may be fractions"),
        (
            [{"case": n} | {row["case"]: row[n] for row in ROWS} for n in ("Ann", "Bo", "Cy")],
            "may have a row for each rater",
        ),
    ],
    ids=range(9),
)
def test_a_table_that_could_be_read_two_ways_is_refused(rows, words):
    with pytest.raises(InputError, match=words):
        found_in(rows)


def test_a_hidden_column_is_no_rater_unless_it_is_named(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([ROWS[0], *(row.values() for row in ROWS)]):
            sheet.write_row(number, 1, row)
        sheet.set_column("D:D", options={"hidden": True})
    with pytest.raises(InputError, match="hidden column 'Bo'"):
        agree(path)
    assert agree(path, raters=["Ann", "Bo", "Cy"]).figures["icc2_1"] == pytest.approx(ICC)


def test_a_rater_named_pat_is_no_patient_column():
    assert found_in(with_column("Pat", VALUES[:, 0] + 1))["raters"] == ["Ann", "Bo", "Cy", "Pat"]


@pytest.mark.parametrize("words", [("yes", "no"), ("native", "donor")])
def test_a_rating_is_not_taken_for_the_title_of_an_id_column(words):
    pairs = [(0, 0), (1, 1), (1, 0), (0, 0), (1, 1)]
    rows = [{"Key": f"k{n}", "A": words[a], "B": words[b]} for n, (a, b) in enumerate(pairs)]
    assert (found_in(rows)["cases"], found_in(rows)["raters"]) == (5, ["A", "B"])


def test_a_grade_is_the_same_however_it_is_written():
    found = found_in(table_of([[n, f"ci{n}", f"CI {n}"] for n in (0, 1, 2, 3)]))
    assert [pair["kappa"] for pair in found["pairs"]] == [1, 1, 1]


@pytest.mark.parametrize("values", [[[14, 20], [30, 28], [8, 6]], [[1, 4], [10, 12], [5, 8]]])
def test_counts_or_small_percentages_get_no_kappa_until_the_scale_is_given(values):
    found = found_in(table_of(values))
    assert "kappa" not in found["pairs"][0] and "Give --scale" in found["notes"][0]
    assert "kappa" not in found_in(table_of(values), scale="count")["pairs"][0]
    assert found["icc2_1"] == pytest.approx(absolute_icc(np.array(values)))


def test_percentages_are_banded_as_banff_ci_or_as_given():
    rows = table_of([[1, 4], [10, 12], [5, 8], [0, 2]])
    assert found_in(rows, scale="percent")["pairs"][0]["kappa"] == pytest.approx(0.5)
    assert found_in(rows, scale="percent", bands="9")["pairs"][0]["kappa"] == 1


def test_categories_in_a_given_order_are_grades():
    grades = [[0, 0], [1, 2], [2, 2], [0, 1]]
    words = [[("none", "Mild", "severe")[grade] for grade in row] for row in grades]
    found = found_in(table_of(words), categories="none,mild,severe")
    assert found["pairs"] == found_in(table_of(grades))["pairs"]


def test_the_headline_is_the_peoples_own_icc_with_the_model_beside_it():
    table = parse_table("t.csv", to_csv(with_column("model", [20, 60] * 7)))
    result = agree_on_table(table, RatingOptions())
    assert f"ICC(2,1) is {ICC:.3f} (" in result.summary
    assert f"among the 3 people, and {result.figures['icc2_1']:.3f}" in result.summary


def test_a_flag_in_the_table_goes_with_its_case():
    rows = with_column("flags", ["Not kidney"] + [""] * 13)
    assert found_in(rows)["flags"] == ["K00: Not kidney"]
    assert found_in(rows, flagged="drop")["icc2_1"] == pytest.approx(absolute_icc(VALUES[1:]))


def test_fleiss_kappa_matches_the_worked_example_of_14_raters():
    counts = [
        [0, 0, 0, 0, 14], [0, 2, 6, 4, 2], [0, 0, 3, 5, 6], [0, 3, 9, 2, 0], [2, 2, 8, 1, 1],
        [7, 7, 0, 0, 0], [3, 2, 6, 3, 0], [2, 5, 3, 2, 2], [6, 5, 2, 1, 0], [0, 2, 2, 3, 7],
    ]  # fmt: skip
    (fleiss,) = found_in(table_of([np.repeat(list("vwxyz"), row) for row in counts]))["fleiss"]
    assert fleiss["kappa"] == pytest.approx(0.210, abs=5e-4)
    assert fleiss["interval"][0] < 0.210 < fleiss["interval"][1]


def test_kappas_interval_matches_fleiss_cohen_and_everitts_example():
    """Their table of 1969 has kappa 0.429, with a variance of 0.002885."""
    first, second = np.divmod(np.repeat(range(9), [106, 10, 4, 22, 28, 10, 2, 12, 6]), 3)
    found = cohen(first, second, is_ordered=False)
    assert found["kappa"] == pytest.approx(0.429, abs=5e-4)
    assert (np.diff(found["kappa_interval"])[0] / 2 / 1.959964) ** 2 == pytest.approx(
        0.002885, abs=1e-6
    )


def long_rows(values, **more):
    return [
        {"Case": f"K{case}", "Reader": "ABC"[rater], "Value": value} | more
        for (case, rater), value in np.ndenumerate(values)
    ]


def test_a_long_table_gives_what_the_wide_one_gives():
    assert found_in(long_rows(VALUES))["icc"] == found_in(ROWS)["icc"]


def test_a_second_rating_of_a_case_by_one_rater_is_refused():
    with pytest.raises(InputError, match="second rating of K0 by A, after row 2"):
        found_in(long_rows(VALUES) * 2)


def test_aided_is_set_against_unaided_for_each_measure():
    unaided = (VALUES + np.random.default_rng(1).uniform(-5, 30, VALUES.shape)).round(1)
    rows = [
        *long_rows(unaided, measure="IFTA %", condition="unaided", seconds=90),
        *long_rows(VALUES, measure="IFTA %", condition="aided", seconds=40),
        *long_rows(VALUES // 20, measure="ct", condition="aided"),
    ]
    found = found_in(rows)
    assert [part["scale"] for part in found["parts"]] == ["percent", "percent", "grade"]
    icc, kappa, time = found["conditions"]
    assert icc["difference"] == pytest.approx(ICC - absolute_icc(unaided))
    assert 0 < icc["interval"][0] < icc["difference"] < icc["interval"][1]
    assert (kappa["difference"] > 0, time["difference"], time["p"] < 1e-6) == (True, -50, True)


def test_each_plot_is_saved_as_svg_beside_its_data_and_none_is_left_from_before(tmp_path):
    (tmp_path / "t.csv").write_bytes(to_csv([row | {"<Di> $a$": row["Bo"]} for row in ROWS]))
    for raters in ("Ann,Bo,Cy", "Ann,<Di> $a$"):
        assert (
            main(["agree", str(tmp_path / "t.csv"), "--out", str(tmp_path), "--raters", raters])
            == 0
        )
    data, picture = sorted((tmp_path / "agreement-figures").iterdir())
    assert "Ann minus <Di> $a$" in ElementTree.parse(picture).getroot().itertext()
    differences = [float(row[1]) for row in list(csv.reader(io.StringIO(data.read_text())))[1:]]
    assert differences == pytest.approx(VALUES[:, 0] - VALUES[:, 1])
    assert "statsmodels" in json.loads((tmp_path / "agreement.json").read_text())["methods"]


@settings(max_examples=15, deadline=None)
@given(st.permutations(ROWS), st.permutations(list(ROWS[0])))
def test_the_order_of_rows_and_columns_changes_no_figure(rows, titles):
    shuffled = [{title: row[title] for title in titles} for row in rows]
    assert found_in(shuffled)["icc2_1"] == pytest.approx(ICC)


def test_a_missing_file_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        agree(tmp_path / "none.csv")


@pytest.mark.parametrize("index", [None, [f"K{n}" for n in range(6)], [0, 1, 2, 0, 1, 2]])
def test_every_column_of_a_dataframe_of_numbers_is_a_rater(index):
    columns = {"Ann": [5, 10, 20, 30, 45, 60], "Bo": [8, 9, 25, 28, 50, 55]}
    frame = pandas.DataFrame(columns | {"Cy": [4, 15, 18, 35, 40, 65]}, index=index)
    found = agree(frame, scale="percent").figures
    assert (found["raters"], found["icc2_1"]) == (
        list(frame),
        pytest.approx(absolute_icc(frame.values)),
    )


def test_pearsons_interval_is_fishers():
    pair, r = found_in(ROWS)["pairs"][0], np.corrcoef(VALUES[:, :2].T)[0, 1]
    reach = np.array([-1.959964, 1.959964]) / np.sqrt(len(VALUES) - 3)
    assert pair["pearson_interval"] == pytest.approx(np.tanh(np.arctanh(r) + reach), abs=1e-4)


def test_times_that_two_measures_share_are_given_once_for_each_rater():
    rows = [row for name in ("a %", "b %") for row in long_rows(VALUES, measure=name)]
    times = found_in([row | {"seconds": 10 + row["Value"]} for row in rows])["times"]
    assert [row["rater"] for row in times] == ["A", "B", "C", "all the people"]
    assert times[0]["quartiles"] == pytest.approx(10 + np.percentile(VALUES[:, 0], [25, 75]))


def test_each_table_is_saved_as_csv_and_only_our_own_old_ones_are_removed(tmp_path):
    agree(pandas.DataFrame(long_rows(VALUES, seconds=9)), out=tmp_path)
    (tables := tmp_path / "agreement-tables").joinpath("my notes.csv").touch()
    assert (tables / "times.csv").exists()
    result = agree(pandas.DataFrame(ROWS), out=tmp_path)
    assert ((tables / "times.csv").exists(), (tables / "my notes.csv").exists()) == (False, True)
    saved = pandas.read_csv(tables / "icc.csv")
    pandas.testing.assert_frame_equal(saved, result.to_dataframe("icc"))
    assert saved.interval_low[2] == pytest.approx(result.to_json()["icc"][2]["interval"][0])
