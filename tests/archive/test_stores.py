"""One contract over both stores, and the workflows over each."""

import json
import shutil
from dataclasses import replace

import pytest
import shapely

from demo import load_slide
from nephroloop import InputError, open_slide
from nephroloop.annotations.corrections.truth import has_truth
from nephroloop.annotations.formats.dsa_elements import to_element
from nephroloop.annotations.layer import Shape
from nephroloop.archive.store import ArchiveStore
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.workflows.folder_store import FolderStore
from nephroloop.workflows.report import current_scores, report_slide
from nephroloop.workflows.segment import save_proposals, segment_slide
from tests.helpers import named

DRAWN = Shape(shapely.box(20, 20, 80, 80), "sclerotic glomerulus")
DEFAULTS = ScoreOptions()


class OnDisk:
    def __init__(self, request, slide):
        self.out = request.getfixturevalue("tmp_path")
        self.slide = shutil.copy(slide, self.out / "slide.tif")

    def store(self):
        return FolderStore.open(self.slide, None, self.out)

    def edit(self, change):
        documents = json.loads((path := self.store().path / "annotations.json").read_bytes())
        change(documents[0]["elements"])
        path.write_text(json.dumps(documents))

    def replace_slide(self, path):
        shutil.copy(path, self.slide)

    def rename_slide(self):
        self.slide = self.slide.rename(self.out / "renamed.tif")


class InArchive:
    def __init__(self, request, slide):
        self.archive = request.getfixturevalue("archive")
        self.item = load_slide(self.archive, request.getfixturevalue("folder"), slide)

    def store(self):
        return ArchiveStore(self.archive, self.archive.getItem(self.item["_id"]))

    def edit(self, change):
        first, *_ = self.archive.get("annotation", {"itemId": self.item["_id"], "sort": "_id"})
        body = self.archive.get(f"annotation/{first['_id']}")["annotation"]
        change(body["elements"])
        self.archive.put(f"annotation/{first['_id']}", json=body)

    def replace_slide(self, path):
        with path.open("rb") as file:
            file_id = self.item["largeImage"]["fileId"]
            self.archive.uploadFileContents(file_id, file, path.stat().st_size)

    def rename_slide(self):
        self.archive.put(f"item/{self.item['_id']}", {"name": "renamed.tif"})


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return draw_biopsy(2, cores=1, length_um=2000, um_per_px=2).save(
        tmp_path_factory.mktemp("small") / "small.tif"
    )


@pytest.fixture(scope="module")
def another(small, tmp_path_factory):
    """Of the same size, and with other tissue."""
    biopsy = draw_biopsy(2, cores=1, length_um=2000, um_per_px=2)
    biopsy = replace(biopsy, pixels=biopsy.pixels[::-1, ::-1].copy())
    return biopsy.save(tmp_path_factory.mktemp("another") / "small.tif")


@pytest.fixture(scope="module")
def proposed(small, segmenter):
    return segmenter.segment(open_slide(small))


@pytest.fixture(params=[OnDisk, InArchive])
def place(request, small):
    return request.param(request, small)


@pytest.fixture
def segmented(place, proposed):
    save_proposals(place.store(), proposed, DEFAULTS, with_report=False)
    return place


def test_a_new_store_is_empty(place):
    store = place.store()
    assert (store.layers(), store.scores(), store.has_current_scores()) == ([], {}, False)


def test_layers_and_scores_are_read_back(segmented, proposed):
    store = segmented.store()
    assert [layer.keys for layer in store.layers()] == [layer.keys for layer in proposed]
    assert store.scores()["glomeruli"] == len(proposed[0].objects) > 0
    assert store.has_current_scores()


def test_adding_one_layer_leaves_the_others(segmented, proposed):
    cortex = replace(proposed[0], name="Cortex", shapes=(Shape(DRAWN.geometry, "cortex"),))
    segmented.store().add_layers([cortex])
    assert {layer.name for layer in segmented.store().layers()} == {"Glomeruli", "Cortex"}


def test_a_page_keeps_its_address_and_names_no_host(place):
    store = place.store()
    assert not store.has_file("a.html")
    assert (address := store.save_file("a.html", b"1")) == store.save_file("a.html", b"22")
    assert store.has_file("a.html")
    assert address.startswith("/")


def test_a_file_is_read_back_as_it_was_last_saved(place):
    store = place.store()
    assert store.read_file("a.npz") == b""
    store.save_file("a.npz", b"1")
    store.save_file("a.npz", b"\0\xff")
    assert place.store().read_file("a.npz") == b"\0\xff"


def test_an_edit_puts_the_scores_out_of_date_until_they_are_asked_for(segmented):
    before = segmented.store().scores()["glomeruli"]
    segmented.edit(list.pop)
    assert not segmented.store().has_current_scores()
    assert current_scores(segmented.store())["glomeruli"] == before - 1
    assert segmented.store().has_current_scores()


def test_an_edit_saved_while_the_model_runs_is_kept_and_scored(segmented, segmenter):
    edits = [lambda elements: elements.append(to_element(DRAWN))]

    def edit_once(share, message):
        if edits:
            segmented.edit(edits.pop())

    scored = segment_slide(segmented.store(), segmenter, DEFAULTS, progress=edit_once)
    layer = named(segmented.store().layers(), "Glomeruli")
    assert DRAWN.key in layer.keys
    assert scored.scores.glomeruli == len(layer.objects)


def test_a_review_and_its_options_follow_a_renamed_slide(segmented):
    report_slide(segmented.store(), ScoreOptions(specimen="donor"), ["Glomeruli"])
    segmented.rename_slide()
    scores = report_slide(segmented.store(), DEFAULTS).scores
    assert (scores.slide, scores.specimen) == ("renamed.tif", "donor")
    assert scores.review["Glomeruli"].startswith("reviewed")


def test_another_slide_in_its_place_inherits_no_outlines_or_options(segmented, another, segmenter):
    report_slide(segmented.store(), ScoreOptions(specimen="donor", levels="one"))
    segmented.replace_slide(another)
    store = segmented.store()
    assert (store.layers(), store.scores()) == ([], {})
    scores = segment_slide(store, segmenter, DEFAULTS).scores
    assert (scores.specimen, scores.levels_given) == ("unset", False)
    assert segmented.store().has_current_scores()


def test_another_slide_in_its_place_never_gets_the_review(segmented, another, segmenter, caplog):
    """A folder refuses the slide. An item sets the old annotations aside, and says so."""
    segmented.edit(lambda elements: elements.append(to_element(DRAWN)))
    report_slide(segmented.store(), DEFAULTS, ["Glomeruli"])
    segmented.replace_slide(another)
    if isinstance(segmented, OnDisk):
        with pytest.raises(InputError, match="corrections to another slide"):
            segment_slide(segmented.store(), segmenter, DEFAULTS)
    else:
        with pytest.raises(InputError, match="has no outlines"):
            report_slide(segmented.store(), DEFAULTS)
        columns = segmented.store().item["meta"]["nephroloop_columns"]
        assert (columns["grades"], columns["flags"][:22]) == (
            "out of date",
            "The slide was replaced",
        )
        scores = segment_slide(segmented.store(), segmenter, DEFAULTS).scores
        assert scores.review == {"Glomeruli": "not reviewed"}
        assert not any(map(has_truth, segmented.store().layers()))
        assert "is now another slide" in caplog.text


@pytest.mark.parametrize("is_segmented", [True, False])
def test_a_region_gets_its_own_figures(is_segmented, place, proposed, segmenter):
    if is_segmented:
        save_proposals(place.store(), proposed, DEFAULTS, with_report=False)
    width, height = place.store().slide.size
    for left in (0, width // 2):
        region = left, 0, width // 2, height
        scores = segment_slide(place.store(), segmenter, DEFAULTS, region).scores
        inside = [s for s in proposed[0].objects if 0 <= s.geometry.centroid.x - left < width // 2]
        assert (scores.whole_slide, scores.glomeruli) == (False, len(inside))
        assert 0 < len(inside) < len(proposed[0].objects)
