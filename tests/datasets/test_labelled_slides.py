import pytest

from nephroloop.datasets.labelled_slides import find_labelled_slides
from nephroloop.errors import InputError
from nephroloop.synthetic.scanner import write_slide
from tests.helpers import filled, save_picture

CLEAN = "image,labels,split,patient,um_per_px,classes\nd/a.tif,d/a.json,train,007,0.25,glomerulus\n"


def touch(folder, *names):
    for name in names:
        (folder / name).touch()
    return folder


def test_a_folder_pairs_by_whole_name(tmp_path, caplog):
    pairs = {
        "a b.1.svs": "a b.1.geojson",
        "a b.2.svs": "a b.2.svs.xml",
        "C.PNG": "c.mask.png",
        "d.ome.tif": "d.json",
    }
    touch(tmp_path, *pairs, *pairs.values(), "lonely.tif", "stray.xml", "._d.json", "notes.txt")
    assert {e.image.name: e.labels.name for e in find_labelled_slides(tmp_path)} == pairs
    assert "lonely.tif has no label file" in caplog.text
    assert "stray.xml is left out: it has no slide" in caplog.text


@pytest.mark.parametrize(
    ("names", "message"),
    [(["a.tif"], "has no labelled slides"), (["a.tif", "a.json", "a.xml"], "several label files")],
)
def test_a_folder_with_no_pairs_or_a_doubtful_one_is_refused(names, message, tmp_path):
    with pytest.raises(InputError, match=message):
        find_labelled_slides(touch(tmp_path, *names))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("0.25", "0,25"),
        CLEAN.replace(",", "\t"),
        "My cohort,,,,,\n\n" + CLEAN + ",,,,,\n",
        CLEAN.replace("image,labels", "Image , LABELS").replace("train", " Train"),
        CLEAN.replace("d/", "d\\"),
    ],
)
def test_a_manifest_as_people_save_it_reads_as_a_clean_one(text, tmp_path):
    (tmp_path / "clean.csv").write_text(CLEAN)
    (tmp_path / "saved.csv").write_bytes(text.encode())
    (clean,) = find_labelled_slides(tmp_path / "clean.csv")
    assert (clean.image, clean.patient, clean.um_per_px) == (tmp_path / "d/a.tif", "007", 0.25)
    assert find_labelled_slides(tmp_path / "saved.csv") == [clean]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.25", "40x"), "row 2, column 'um_per_px', is '40x'"),
        (CLEAN.replace("0.25", "0,25"), "row 2, has more cells"),
        (CLEAN.replace("d/a.json", ""), "row 2, column 'labels', is empty"),
        ("slide,file\na,b\n", "has no column 'labels'"),
    ],
)
def test_a_bad_manifest_names_its_line(text, message, tmp_path):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        find_labelled_slides(tmp_path / "m.csv")


def test_a_given_pixel_size_is_only_for_the_slides_that_state_none(tmp_path):
    write_slide(tmp_path / "a.tif", filled(64, 64), 0.5)
    save_picture(tmp_path / "b.png", filled(64, 64))
    touch(tmp_path, "a.xml", "b.xml")
    assert [own.open().um_per_px for own in find_labelled_slides(tmp_path, 2)] == [0.5, 2]
