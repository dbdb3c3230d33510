import unicodedata

import pytest

from nephroloop import read_layers
from nephroloop.annotations.class_map import ClassMap
from nephroloop.annotations.classes import class_name, is_a, is_unmapped
from nephroloop.annotations.corrections.current_layers import current_layers
from nephroloop.annotations.corrections.rerun import carry_forward
from nephroloop.annotations.formats.dsa import from_dsa, to_dsa
from nephroloop.datasets.labelled_slides import find_labelled_slides
from nephroloop.errors import LabelError
from tests.annotations.item import SCLEROTIC, Item, disc, found, proposal
from tests.annotations.labels import collection, feature, in_a_row, reported, square
from tests.helpers import filled, save_picture

OWN_NAMES = collection(*in_a_row("Normal", "Sclerotic"))
MAP = "# Our names\nNormal = glomerulus\n\nSclerotic = Sclerotic glomerulus\n"


@pytest.mark.parametrize(
    ("name", "ancestor", "expected"),
    [
        ("fibrocellular crescent", "crescent", True),
        ("fibrocellular crescent", "cellular crescent", False),
        ("sclerotic glomerulus > solidified", "glomerulus", True),
        ("arteriole", "artery", False),
        ("not a glomerulus", "glomerulus", False),
        ("periglomerular fibrosis", "glomerulus", False),
        ("glomerulus > 50% sclerosis", "glomerulus", False),
    ],
)
def test_what_a_class_is_comes_from_the_tree_and_not_from_its_spelling(name, ancestor, expected):
    assert is_a(name, ancestor) == expected


@pytest.mark.parametrize(
    ("name", "group"),
    [
        ("Glomerulus: Normal", "glomerulus"),
        ("Glomerulus: Globally sclerotic", SCLEROTIC),
        ("Glomerulus: Non-sclerotic", "glomerulus"),
        ("Tubule: Atrophic", "atrophic tubule"),
        ("Crescent: cellular crescent", "cellular crescent"),
    ],
)
def test_a_derived_class_is_the_class_of_that_name(name, group):
    assert ClassMap().class_of(class_name(name)) == group


@pytest.mark.parametrize("name", ["glomerulus: gs", "glomerulus: sclerosis", "tumor: glomerulus"])
def test_any_other_derived_class_is_unmapped(name):
    assert is_unmapped(ClassMap().class_of(name))


def test_own_names_give_no_figure_and_a_flag_that_says_how_to_map_them(tmp_path):
    scores = reported(tmp_path, OWN_NAMES)
    assert scores["glomeruli"] is None
    for cure in ("normal, sclerotic", "nephroloop-classes.txt", "--classes 'normal=CLASS'"):
        assert cure in scores["flags"][0]


def test_the_option_maps_them_even_in_the_folder_of_a_run_without_it(tmp_path):
    reported(tmp_path, OWN_NAMES)
    pairs = "Normal=glomerulus,Sclerotic=sclerotic glomerulus"
    scores = reported(tmp_path, OWN_NAMES, "--classes", pairs)
    assert (scores["glomeruli"], scores["glomerulosclerosis_band"]) == (2, "moderate")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_in_a_folder_above_maps_them(encoding, tmp_path):
    (tmp_path / "nephroloop-classes.txt").write_text(MAP, encoding, newline="\r\n")
    (folder := tmp_path / "study").mkdir()
    scores = reported(folder, OWN_NAMES)
    assert (scores["glomeruli"], scores["glomerulosclerosis_band"]) == (2, "moderate")


def test_training_reads_the_same_file(tmp_path):
    (tmp_path / "nephroloop-classes.txt").write_text(MAP)
    (tmp_path / "a.geojson").write_bytes(OWN_NAMES)
    save_picture(tmp_path / "a.png", filled(300, 300))
    (example,) = find_labelled_slides(tmp_path, 1)
    truth = example.truth(slide := example.open(), "Glomeruli", example.layers(slide, ()))
    assert [shape.group for shape in truth.objects] == ["glomerulus", SCLEROTIC]


@pytest.mark.parametrize("name", ["Sclerosis", "GS", "Tuft", "periglomerular fibrosis", None])
def test_there_is_no_grade_until_every_name_is_mapped(name, tmp_path):
    content = collection(*in_a_row(*["Glomerulus"] * 7, *[name] * 6))
    scores = reported(tmp_path, content)
    assert (scores["glomeruli"], scores["glomerulosclerosis_band"]) == (7, None)
    assert "nephroloop-classes.txt" in scores["flags"][0]
    assert "nephroloop-classes.txt" in (tmp_path / "out/a.png/scores.csv").read_text()
    pair = f"{name or 'unclassified'}=sclerotic glomerulus"
    scores = reported(tmp_path, content, "--classes", pair)
    assert (scores["glomerulosclerosis_percent"], scores["glomerulosclerosis_band"]) == (
        46.2,
        "moderate",
    )


def test_sclerosis_drawn_over_a_whole_glomerulus_is_not_zero_percent(tmp_path):
    content = collection(*in_a_row("glomerulus", "glomerulus"), *in_a_row("Sclerosis"))
    assert reported(tmp_path, content)["glomerulosclerosis_band"] is None


def test_a_name_that_no_score_needs_is_kept_and_holds_back_no_grade(tmp_path):
    content = collection(*in_a_row("glomerulus", "Tumor", "Stroma"))
    assert reported(tmp_path, content, "--classes", "*=other")["glomerulosclerosis_band"]
    layers = read_layers(tmp_path / "out/a.png/annotations.json")
    assert {"other > tumor", "other > stroma"} in [layer.groups for layer in layers]


def test_a_labs_own_subclass_counts_as_its_parent(tmp_path):
    content = collection(*in_a_row("glomerulus", "Solidified"))
    scores = reported(tmp_path, content, "--classes", "Solidified=sclerotic glomerulus>solidified")
    assert (scores["glomerulosclerosis_percent"], scores["glomerular_area_um2"]) == (50, 10_000)


def test_a_label_that_names_another_kind_gives_no_grade(tmp_path):
    content = collection(feature({"name": "Glomerulus"}, square(0), name="sclerotic"))
    assert "is labelled 'sclerotic'" in reported(tmp_path, content)["status"]["glomeruli"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"GS = sclerotic", "must be one of: glomerulus, "),
        (b"GS: sclerotic glomerulus", "Write each as"),
        (b"GS = glomerulus\ngs = ifta", "two classes"),
        ("Scléreux = ifta".encode("cp1252"), "UTF-8"),
    ],
)
def test_a_bad_map_is_refused_with_its_cure(text, message):
    with pytest.raises(LabelError, match=message):
        ClassMap.from_file("map", text)


def groups_under(item, *pairs):
    annotations = from_dsa("", item.documents, as_labels=False)
    layers = current_layers("", annotations, ClassMap.parse("", pairs))
    return {m.name: sorted(shape.group for shape in m.objects) for m in layers}, layers


def test_a_map_changes_what_stored_shapes_mean_and_not_how_they_are_stored():
    item = Item()
    item.draw(item.segment(found(0)), disc(1), "gs")
    _, layers = groups_under(item, "gs=glomerulus")
    item.post(*to_dsa(carry_forward(layers, [proposal(found(0))])))
    assert groups_under(item, f"gs={SCLEROTIC}")[0] == {"Glomeruli": ["glomerulus", SCLEROTIC]}
    assert groups_under(item)[0] == {"Glomeruli": ["glomerulus", "gs"]}


def test_a_map_leaves_a_class_in_its_own_layer_alone():
    item = Item()
    item.draw(item.post({"name": "Glomerular components", "elements": []}), disc(0), "sclerosis")
    item.draw(item.segment(), disc(1), "sclerosis")
    assert groups_under(item, f"sclerosis={SCLEROTIC}")[0] == {
        "Glomeruli": [SCLEROTIC],
        "Glomerular components": ["sclerosis"],
    }


def test_no_map_gives_a_class_to_a_shape_that_has_none_in_the_viewer():
    item = Item()
    item.draw(item.segment(), disc(0), "")
    item.draw(item.post({"name": "Nuclei", "elements": []}), disc(1), "")
    groups, _ = groups_under(item, "unclassified=glomerulus", "*=glomerulus")
    assert groups == {"Glomeruli": [""], "Nuclei": [""]}


def test_a_name_matches_however_its_accents_are_composed():
    names = [unicodedata.normalize(form, "Scléreux") for form in ("NFC", "NFD")]
    for written, drawn in (names, names[::-1]):
        assert ClassMap.parse("", [f"{written}=ifta"]).class_of(class_name(drawn)) == "ifta"
