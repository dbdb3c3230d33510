"""How slides are grouped into cases, and which of them each figure is from."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nephroloop.report.case import render_case
from nephroloop.scoring.case_figures import case_figure
from nephroloop.scoring.cases import Case, case_table, group_cases
from nephroloop.scoring.cohort import CohortSlide, slide_table
from nephroloop.scoring.score_labels import LABELS
from nephroloop.scoring.scores import FIGURES

PROVISIONAL = "provisional: not reviewed"


def slide(stain="PAS", biopsy="B1", patient="", status=None, metadata=None, **figures):
    own = CohortSlide(name=f"{stain}.svs", biopsy=biopsy, patient=patient, metadata=metadata or {})
    facts = {"stain": stain, "specimen": "transplant", "tissue_mm2": 9, "whole_slide": True}
    own.take_scores(facts | {"status": status or {}} | figures)
    return own


def unreviewed(stain, **figures):
    return slide(stain, status=dict.fromkeys(figures, PROVISIONAL), **figures)


def row_of(*slides):
    (row,) = case_table(group_cases(slides))
    return row


def test_stains_that_disagree_are_flagged_and_never_averaged():
    stains = {"H&E": 0, "PAS": 80, "silver": 0, "trichrome": 2}
    row = row_of(*(unreviewed(stain, ifta_percent=own) for stain, own in stains.items()))
    assert (row["ifta_percent"], row["ifta_percent_stain"]) == (80, "PAS")
    assert row["ifta_percent_status"] == PROVISIONAL
    assert row["flags"] == "The slides disagree on IFTA, of the cortex: it ranges from 0 to 80"


@pytest.mark.parametrize(("collagen", "is_flagged"), [(20, False), (45, True)])
def test_a_trichromes_collagen_checks_the_ifta_of_pas(collagen, is_flagged):
    row = row_of(slide("PAS", ifta_percent=5), slide("trichrome", collagen_percent=collagen))
    assert ("Collagen (45.0%) and IFTA (5.0%) disagree" in row["flags"]) == is_flagged


def test_with_no_pas_slide_a_figure_is_still_from_one_stain():
    row = row_of(unreviewed("H&E", ifta_percent=10), unreviewed("silver", ifta_percent=20))
    assert (row["ifta_percent"], row["ifta_percent_stain"], row["flags"]) == (20, "silver", "")


def test_a_reviewed_figure_goes_before_a_provisional_one_of_pas():
    trichrome = slide("trichrome", status={"glomeruli": PROVISIONAL}, glomeruli=9, ifta_percent=20)
    row = row_of(unreviewed("PAS", glomeruli=12, ifta_percent=30), trichrome)
    assert (row["ifta_percent"], row["ifta_percent_stain"]) == (20, "trichrome")
    assert (row["glomeruli"], row["glomeruli_stain"]) == (12, "PAS")


@pytest.mark.parametrize("facts", [{"tissue_mm2": 0}, {"whole_slide": False}])
def test_bare_glass_or_a_region_does_not_speak_for_the_case(facts):
    assert row_of(slide(glomeruli=0, **facts), unreviewed("H&E", glomeruli=4))["glomeruli"] == 4


def test_slides_of_one_stain_give_a_weighted_percentage_and_the_larger_count():
    row = row_of(
        slide(glomeruli=6, cortex_mm2=1, ifta_percent=10, glomerulosclerosis_percent=0),
        slide(glomeruli=9, cortex_mm2=3, ifta_percent=22, glomerulosclerosis_percent=10),
    )
    assert (row["glomeruli"], row["ifta_percent"], row["glomerulosclerosis_percent"]) == (9, 19, 6)


@pytest.mark.parametrize(
    ("name", "values", "is_flagged"),
    [
        ("ifta_percent", (10, 35), False),
        ("ifta_percent", (10, 35.1), True),
        ("glomeruli", (1, 6), False),
        ("glomeruli", (10, 20), False),
        ("glomeruli", (10, 21), True),
        ("banff_ci", (1, 2), True),
        ("oxford_t", (0, 1), False),  # These are transplants.
    ],
)
def test_when_slides_disagree(name, values, is_flagged):
    slides = slide("PAS", **{name: values[0]}), slide("silver", **{name: values[1]})
    assert ("disagree" in row_of(*slides)["flags"]) == is_flagged


def test_a_figure_that_no_slide_gives_keeps_its_reason():
    row = row_of(slide("H&E", status={"ifta_percent": "not assessable: H&E"}))
    assert (row["ifta_percent"], row["ifta_percent_status"]) == (None, "not assessable: H&E")


@pytest.mark.parametrize("name", [name for name in FIGURES if name in LABELS])
def test_every_figure_reaches_the_table_and_the_page_from_the_only_stain_that_gives_it(name):
    value, column = ((3, 4), f"{name}_low") if "[0]" in LABELS[name][1] else (3, name)
    case = Case([slide("PAS"), slide("trichrome", **{name: value})])
    assert (case.row()[column], case.row()[f"{name}_stain"]) == (3, "trichrome")
    page = render_case(case).decode()
    assert ("from trichrome" in page) == case.shows(name)


@given(st.permutations([("PAS", 5, 9), ("silver", 9, 3), ("PAS", 7, 2), ("other", 1, 20)]))
def test_the_order_of_the_slides_makes_no_difference(cuts):
    rows = [{"stain": stain, "ifta_percent": ifta, "glomeruli": n} for stain, ifta, n in cuts]
    assert case_figure("ifta_percent", rows).value == pytest.approx(59 / 11)


@pytest.mark.parametrize(
    ("ids", "sizes"),
    [
        ([("B1", ""), ("b1 ", ""), ("B2", "")], [2, 1]),
        ([("1", "P1"), ("1", "P2"), ("01", "P1")], [2, 1]),
        ([("B1", "P1"), ("B1", "")], [2]),
        ([("B1", "P1"), ("B1", "P2"), ("B1", "")], [1, 1, 1]),
        ([("B1", "P1"), ("B2", "P1"), ("", "P1")], [1, 1, 1]),
        ([("", ""), ("", "")], [1, 1]),
    ],
)
def test_a_case_is_one_biopsy_of_one_patient(ids, sizes):
    cases = group_cases([slide(biopsy=biopsy, patient=patient) for biopsy, patient in ids])
    assert [len(case.slides) for case in cases] == sizes


def test_a_patients_slides_that_name_no_biopsy_are_one_flagged_case():
    row = row_of(slide("PAS", "", "P1"), slide("silver", "", "P1"))
    assert "name no biopsy" in row["flags"]


def test_her_own_column_never_passes_for_one_of_ours():
    (row,) = slide_table([slide(ifta_percent=10, metadata={"IFTA %": 40, "site": "A"})])
    assert (row["ifta_percent"], row["own IFTA %"], list(row)[-1]) == (10, 40, "site")


def test_a_case_has_those_of_her_columns_on_which_its_slides_agree():
    slides = (slide(metadata={"site": "A", "scanner": n, "age": n or None}) for n in (0, 61))
    row = row_of(*slides)
    assert (row["site"], row["age"], "scanner" in row) == ("A", 61, False)
