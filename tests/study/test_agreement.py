import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
from sklearn.metrics import cohen_kappa_score

from nephroloop import InputError, agree, write_layers
from nephroloop.annotations.layer import History, Layer, Shape
from nephroloop.cli.main import main
from nephroloop.options.studies import RatingOptions
from nephroloop.study.agreement.outlines import layers_by_rater, ratings_of
from nephroloop.synthetic.biopsy import draw_biopsy
from tests.helpers import filled, slide_of
from tests.study.patients import ORIGIN

# Shrout and Fleiss 1979, table 2. The figures are those of the R package psych.
JUDGES = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
PUBLISHED = [
    (0.166, -0.133, 0.723), (0.443, -0.884, 0.912), (0.290, 0.019, 0.761),
    (0.620, 0.071, 0.927), (0.715, 0.342, 0.946), (0.909, 0.676, 0.986),
]  # fmt: skip


@pytest.fixture
def run(tmp_path):
    def run(rows, raters="ABCD", *options):
        lines = [
            ["case", *raters[: len(rows[0])]],
            *([f"<b>{n}", *row] for n, row in enumerate(rows)),
        ]
        (tmp_path / "t.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
        code = main(["agree", str(tmp_path / "t.csv"), "--out", str(tmp_path), *options])
        return code or json.loads((tmp_path / "agreement.json").read_text())

    return run


def test_all_six_forms_match_the_published_example(run, tmp_path):
    found = run([*JUDGES, [1, 2, "", 4]])
    assert found["icc2_1"] == pytest.approx(0.290, abs=0.0005)
    figures = [(form["icc"], *form["interval"]) for form in found["icc"]]
    assert np.array(figures) == pytest.approx(np.array(PUBLISHED), abs=0.001)
    assert found["left_out"] == ["<b>6: no figure from C"]
    assert "<b>" not in (tmp_path / "agreement.html").read_text()


def test_kappa_correlation_and_limits_match_other_libraries(run):
    first, second = np.random.default_rng(0).choice([0, 1, 3], (2, 40))
    second[:20] = first[:20]
    (pair,) = run(np.column_stack([first, second]).tolist())["pairs"]
    for weights in (None, "linear", "quadratic"):
        theirs = cohen_kappa_score(first, second, labels=range(4), weights=weights)
        assert pair[f"{weights}_kappa" if weights else "kappa"] == pytest.approx(theirs)
    assert pair["pearson"] == pytest.approx(np.corrcoef(first, second)[0, 1])
    assert np.diff(pair["limits"]) == pytest.approx(2 * 1.96 * np.std(first - second, ddof=1))


@pytest.mark.parametrize(("offset", "is_within"), [(1, True), (15, False)])
def test_whether_the_model_lies_within_the_raters_spread(offset, is_within, run):
    rows = [[true + 3, true - 3, true, true + offset] for true in range(5, 60, 5)]
    assert run(rows, ["A", "B", "C", "Model"])["model_within_spread"] is is_within


def test_perfect_agreement_is_one(run):
    assert run([[n, n] for n in (1, 20, 45)])["icc2_1"] == pytest.approx(1)


def test_one_rater_one_value_or_categories_get_an_explanation(run, capsys):
    assert run([[1], [2], [3]]) == 2
    assert "one rater only" in capsys.readouterr().err
    same, named = (
        run([[2, 2]] * 4),
        run([["mild", "Mild"], ["severe", "severe"], ["mild", "severe"]]),
    )
    assert (same["icc2_1"], named["icc2_1"]) == (None, None)
    assert "no variation" in same["notes"][0]
    assert named["pairs"][0]["kappa"] == pytest.approx(0.4)


def test_overlaps_give_the_kappa_of_the_pixels():
    spans = {"a": (0, 300), "b": (100, 500)}
    layers = {
        n: [Layer("IFTA", (Shape(shapely.box(a, 0, b, 1000), "ifta"),))]
        for n, (a, b) in spans.items()
    }
    ratings = ratings_of([(slide_of(filled(1000, 1000), 2), layers)], RatingOptions())
    assert ratings.cases["slide.tif"] == pytest.approx([30, 40], abs=0.01)
    pixels = [(a <= np.arange(1000)) & (np.arange(1000) < b) for a, b in spans.values()]
    by_area = cohen_kappa_score(
        [0, 0, 1, 1], [0, 1, 0, 1], sample_weight=ratings.overlaps["a", "b"].ravel()
    )
    assert by_area == pytest.approx(cohen_kappa_score(*pixels), abs=0.001)
    assert ratings.pixel_kappas["a", "b"] == pytest.approx([by_area])


def test_a_folder_of_peoples_outlines_has_the_model_as_one_more_rater(tmp_path):
    for seed in range(3):
        biopsy = draw_biopsy(
            seed, cores=1, length_um=2000, scar_share=0.05 + 0.3 * seed, um_per_px=2
        )
        biopsy.save(tmp_path / f"{seed}.tif")
        for name, margin in (("first", 0), ("second", 12)):
            shapes = tuple(
                replace(s, geometry=s.geometry.buffer(margin)) for s in biopsy.layer("IFTA").shapes
            )
            write_layers(tmp_path / name / f"{seed}.geojson", [Layer("IFTA", shapes)])
    found = agree(tmp_path).to_json()
    assert found["raters"] == ["first", "model", "second"]
    assert found["icc2_1"] > 0.9
    assert all(0.6 < pair["pixel_kappa"] < 1 for pair in found["pairs"])


@pytest.mark.parametrize(
    ("before", "after", "last"),
    [
        ("", ",Mean", ""),
        ("", ",Remarks", ""),
        (",", "", ""),
        ("", "", ",46,15,26,40"),
        ("", "", "Std dev,1,1,1,2"),
    ],
)
def test_what_a_spreadsheet_adds_is_no_case_and_no_rater(before, after, last, tmp_path):
    extra = {",Mean": ",5", ",Remarks": ",a fold"}.get(after, "")
    rows = [
        f"{n}{before}" * bool(before) + f"{n + 7},{str(r)[1:-1]}{extra}"
        for n, r in enumerate(JUDGES)
    ]
    (tmp_path / "t.csv").write_text("\n".join([f"{before}case,A,B,C,D{after}", *rows, last]))
    assert agree(tmp_path / "t.csv").figures["icc2_1"] == pytest.approx(0.290, abs=5e-4)


@pytest.mark.parametrize("step", [1, 0.5])
def test_grades_of_a_long_scale_are_not_taken_for_percentages(run, step):
    grades = np.array([(1, 5), (2, 4), (4, 1), (5, 2), (6, 6), (6, 6)])
    (pair,) = run((grades * step).tolist(), "AB", "--scale", "grade")["pairs"]
    assert pair["kappa"] == pytest.approx(cohen_kappa_score(*grades.T))


def test_a_visitor_who_drew_on_one_slide_is_left_out_by_name():
    def scar(height):
        return [Layer("IFTA", (Shape(shapely.box(0, 0, 300, height), "ifta"),))]

    slides = [
        (
            slide_of(filled(300, 300), 4, str(n)),
            {name: scar(50 + n) for name in "ABC"[: 2 + (n == 0)]},
        )
        for n in range(4)
    ]
    ratings = ratings_of(slides, RatingOptions())
    assert (len(ratings.cases), ratings.left_out) == (4, ["C: only 1 of 4 slides"])


def test_max_is_a_rater_unless_it_holds_the_largest_rating(run):
    names = ["A", "B", "C", "Max"]
    assert run(JUDGES, names)["raters"] == names
    assert run([[*row[:3], max(row[:3])] for row in JUDGES], names)["raters"] == names[:3]


@pytest.mark.parametrize(("mark", "top", "bottom"), [("ignore", 50, 100), ("reviewed", 0, 50)])
def test_raters_are_compared_only_where_all_of_them_looked(mark, top, bottom):
    def rater(*bands):
        return [Layer("IFTA", tuple(Shape(shapely.box(0, a, 100, b), g) for a, b, g in bands))]

    first, second = (
        rater((0, 10, "ifta"), (top, bottom, mark)),
        rater((0, 10, "ifta"), (60, 90, "ifta")),
    )
    ratings = ratings_of(
        [(slide_of(filled(100, 100), 16), {"A": first, "B": second})], RatingOptions()
    )
    assert ratings.cases["slide.tif"] == pytest.approx([20, 20], abs=0.5)


def test_the_peoples_sd_is_no_rater_beside_a_model(run):
    rows = [[*row[:3], round(np.std(row[:3], ddof=1), 1), row[3]] for row in JUDGES]
    assert run(rows, ["A", "B", "C", "SD", "model"])["raters"] == ["A", "B", "C", "model"]


def test_a_rater_is_not_taken_for_the_cases_nor_row_numbers_for_a_rater(tmp_path):
    rows = [f"{str(row)[1:-1]},K-{number}" for number, row in enumerate(JUDGES)]
    (tmp_path / "t.csv").write_text("\n".join(["A,B,C,D,Case ID", *rows]))
    assert agree(tmp_path / "t.csv").figures["icc2_1"] == pytest.approx(0.290, abs=5e-4)
    rows = [f"{number},{number + 70},{str(row)[1:-1]}" for number, row in enumerate(JUDGES)]
    (tmp_path / "t.csv").write_text("\n".join(["No,Case ID,A,B,C,D", *rows]))
    assert agree(tmp_path / "t.csv").figures["icc2_1"] == pytest.approx(0.290, abs=5e-4)


def test_any_layers_objects_can_be_counted_by_class():
    def rater(atrophic):
        groups = ["atrophic tubule"] * atrophic + ["tubule"] * 2
        boxes = (shapely.box(10 * n, 10, 10 * n + 8, 20) for n in range(10))
        return [Layer("Tubules", tuple(map(Shape, boxes, groups)))]

    slides = [(slide_of(filled(100, 100), 16), {"A": rater(3), "B": rater(5)})]
    options = RatingOptions(layer="tubules", measure="count", classes=["Atrophic tubule"])
    assert ratings_of(slides, options).cases == {"slide.tif": [3, 5]}
    assert ratings_of(slides, replace(options, classes=None)).cases == {"slide.tif": [5, 7]}
    with pytest.raises(InputError, match="--classes names 'atrofic', which nobody outlined"):
        ratings_of(slides, replace(options, classes=["atrofic"]))


def test_a_slide_that_the_model_does_not_take_for_kidney_is_flagged():
    scar = Layer("IFTA", (Shape(shapely.box(0, 0, 50, 50), "ifta"),))
    slide = slide_of(filled(100, 100), 16)
    little = Layer("Cortex", (Shape(shapely.box(0, 0, 20, 20), "cortex"),), ORIGIN, History())
    ratings = ratings_of([(slide, {"A": [scar], "model": [scar, little]})], RatingOptions())
    assert "little of it looks like kidney" in ratings.flags["slide.tif"]


def band(name, height, group="ifta"):
    return Layer(name, (Shape(shapely.box(0, 0, 100, height), group),) * bool(height))


def test_ratings_in_one_account_stay_apart_and_an_empty_one_is_a_rating_of_none():
    annotations = {
        "admin": [band("IFTA by Ann", 20), band("IFTA by Bo", 0)],
        "cy": [band("IFTA by me", 30), band("Corrections", 90)],
    }
    slides = [(slide_of(filled(100, 100), 16), layers_by_rater(annotations))]
    ratings = ratings_of(slides, RatingOptions())
    assert ratings.raters == ["ann", "bo", "cy"]
    assert ratings.cases["slide.tif"] == pytest.approx([20, 0, 30], abs=0.5)


def test_a_raters_unmapped_class_gives_no_figure_and_is_named():
    raters = {"A": [band("IFTA", 20)], "B": [band("IFTA", 10), band("", 50, "narbe")]}
    ratings = ratings_of([(slide_of(filled(100, 100), 16), raters)], RatingOptions())
    assert not ratings.cases
    assert "no figure from B. B: Unmapped classes: narbe" in ratings.left_out[0]
