"""The package as a notebook uses it."""

import argparse
import gc
import inspect
import io
import pickle
import weakref
from importlib import import_module

import numpy as np
import pandas
import pytest
import shapely
from matplotlib.figure import Figure
from PIL import Image

import nephroloop
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.annotations.slide_layers import Layers
from nephroloop.synthetic.biopsy import draw_biopsy
from tests.helpers import dice, filled, run_python

DRAWN = draw_biopsy(2, cores=1, length_um=1300, um_per_px=2)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return DRAWN.save(tmp_path_factory.mktemp("notebook") / "biopsy.tif")


@pytest.fixture(scope="module")
def layers(path):
    return nephroloop.segment(str(path), layers="Glomeruli,Cortex", specimen="transplant")


@pytest.fixture
def squares():
    """At 0.5 µm/px. The second is painted blue."""
    pixels = filled(200, 100)
    pixels[40:60, 100:140] = 0, 0, 255
    shapes = (
        Shape(shapely.box(10, 20, 30, 40), "glomerulus"),
        Shape(shapely.box(100, 40, 140, 60), "sclerotic glomerulus"),
        Shape(shapely.box(190, 90, 220, 120), "glomerulus"),
        Shape(shapely.box(0, 0, 200, 100), "reviewed"),
    )
    return Layers.on(nephroloop.open_slide(pixels, 0.5), [Layer("Glomeruli", shapes)])["Glomeruli"]


def test_a_path_gives_layers_by_name_and_still_by_place(layers):
    assert layers["Glomeruli"] is layers["glomeruli"] is layers[0]
    assert isinstance(layers, list)
    assert "Cortex" in layers
    assert "Tubules" not in layers
    assert dice(layers["Glomeruli"], DRAWN.layer("Glomeruli")) > 0.8


def test_a_layer_that_is_absent_is_bad_input_and_a_key_error(layers):
    with pytest.raises(KeyError, match="not among these: Glomeruli, Cortex") as raised:
        layers["Tubules"]
    assert isinstance(raised.value, nephroloop.InputError)


@pytest.mark.parametrize(
    "form",
    [
        lambda pixels: pixels / 255,
        lambda pixels: pixels.astype(np.uint16) * 257,
        lambda pixels: pixels.astype(int),
        lambda pixels: np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)]),
        np.asfortranarray,
        Image.fromarray,
    ],
)
def test_every_usual_form_of_array_gives_the_same_pixels(form):
    assert (nephroloop.open_slide(form(DRAWN.pixels), 2).to_array() == DRAWN.pixels).all()


def test_an_array_is_scored_at_the_pixel_size_that_it_was_segmented_at(segmenter):
    layers = segmenter.segment(DRAWN.pixels, um_per_px=2)
    scores = nephroloop.score(DRAWN.pixels, layers)
    assert (scores.um_per_px, scores.glomeruli) == (2, len(DRAWN.layer("Glomeruli")))


def test_score_remembers_segments_options_until_it_is_given_others(path, layers):
    assert nephroloop.score(path, layers).specimen == "transplant"
    assert nephroloop.score(path, layers, specimen="donor").specimen == "donor"


def test_reviewed_layers_are_not_provisional(path, layers, tmp_path):
    assert nephroloop.score(path, layers).is_provisional("glomeruli")
    assert not nephroloop.score(path, layers, reviewed="all").is_provisional("glomeruli")
    saved = nephroloop.write_results(path, layers, tmp_path, reviewed=["Glomeruli"]).scores
    assert (saved.is_provisional("glomeruli"), saved.is_provisional("cortex_mm2")) == (False, True)


def test_a_label_file_stands_for_its_layers(path):
    scores = nephroloop.score(path, path.with_suffix(".json"))
    assert scores.glomeruli == len(DRAWN.layer("Glomeruli"))


def test_the_dataframe_has_a_row_for_each_object_in_micrometres(squares):
    table = squares.to_dataframe()
    assert table["class"].tolist() == ["glomerulus", "sclerotic glomerulus", "glomerulus"]
    assert table.loc[1, ["x_um", "y_um", "area_um2"]].tolist() == [60, 25, 200]


def test_an_empty_layer_has_the_same_columns(squares):
    assert list(Layer("Glomeruli", ()).to_dataframe()) == list(squares.to_dataframe())


def test_measure_gives_a_list_that_is_also_a_dataframe(path, layers):
    rows = nephroloop.measure(path, layers["Glomeruli"])
    assert rows.to_dataframe().equals(pandas.DataFrame(rows))
    assert sorted(row["area_um2"] for row in rows) == sorted(layers[0].to_dataframe().area_um2)


def test_the_geo_interface_gives_the_outlines_back(squares):
    features = squares.__geo_interface__["features"]
    assert [shapely.geometry.shape(own["geometry"]) for own in features] == [
        shapely.geometry.shape(shape) for shape in squares
    ]
    assert features[1]["properties"]["class"] == "sclerotic glomerulus"


@pytest.mark.parametrize(("um_per_px", "region"), [(None, None), (1, None), (2, (80, 20, 99, 60))])
def test_a_mask_lies_exactly_on_the_slides_array(squares, um_per_px, region):
    is_blue = squares.slide.to_array(um_per_px, region)[..., 0] < 100
    value = squares.classes.index("sclerotic glomerulus") + 1
    assert ((squares.mask(um_per_px, region) == value) == is_blue).all()


def test_a_mask_by_object_numbers_each_and_ends_at_the_slides_edge(squares):
    assert np.bincount(squares.mask(by_object=True).ravel())[1:].tolist() == [400, 800, 100]


def test_a_crops_mask_marks_its_object(squares):
    crop, mask = squares.crops(margin_um=5)[1], squares.crop_masks(margin_um=5)[1]
    assert crop.shape == (40, 60, 3)
    assert (mask == (crop[..., 0] == 0)).all()


def test_a_plot_has_the_slide_upright_and_a_legend_of_the_classes(squares):
    axes = squares.plot(ax=Figure().add_subplot())
    assert (axes.get_xlim(), axes.get_ylim()) == ((0, 200), (100, 0))
    assert tuple(axes.images[0].get_extent()) == (0, 200, 100, 0)
    assert [text.get_text() for text in axes.get_legend().get_texts()] == list(squares.classes[:2])


def test_jupyter_gets_pictures(layers):
    for thing in (layers, layers.slide, Layer("Glomeruli", ())):
        assert min(Image.open(io.BytesIO(thing._repr_png_())).size) > 200


def test_reprs_are_short(path, layers, segmenter):
    things = [layers, layers[0], layers[0].objects[0], layers.slide, segmenter, segmenter.model]
    things += [nephroloop.score(path, layers), nephroloop.measure(path, layers["Cortex"])]
    assert max(len(repr(thing)) for thing in things) < 300


def test_layers_do_not_keep_their_slide_open_and_can_be_pickled(path):
    slide = nephroloop.open_slide(path)
    layers, alive = (
        nephroloop.read_layers(path.with_suffix(".json"), slide=slide),
        weakref.ref(slide),
    )
    del slide
    gc.collect()
    assert alive() is None
    assert pickle.loads(pickle.dumps(layers))["Glomeruli"].crops()[0].ndim == 3


BAD_CALLS = {
    "x.tif does not exist": lambda *_: nephroloop.segment("x.tif"),
    "type NoneType": lambda *_: nephroloop.open_slide(None),
    "Give um_per_px": lambda *_: nephroloop.open_slide(DRAWN.pixels),
    "channels first": lambda *_: nephroloop.open_slide(DRAWN.pixels.transpose(2, 0, 1), 2),
    "of the shape": lambda *_: nephroloop.open_slide(np.zeros((1, 9, 9, 3)), 2),
    "Give a number": lambda path, _: nephroloop.open_slide(path, "fine"),
    "a whole number": lambda *_: nephroloop.Segmenter(threads="two"),
    "The model is of the type int": lambda *_: nephroloop.Segmenter(model=3),
    "list of numbers": lambda _, layers: layers[0].mask(region="1,2,3,4"),
    "Give a pixel size": lambda _, layers: layers[0].mask(0),
    "the limit is": lambda _, layers: layers.slide.to_array(0.02),
    "holds a Shape": lambda path, layers: nephroloop.score(path, layers[0].objects),
    "type Layers": lambda path, layers: nephroloop.score(layers, path),
    "their own slide": lambda _, layers: nephroloop.measure(filled(9, 9), layers, um_per_px=1),
    "have no slide": lambda path, _: nephroloop.read_layers(path.with_suffix(".json"))[0].crops(),
    "The table is of the type list": lambda *_: nephroloop.agree([1, 2]),
}


@pytest.mark.parametrize("cause", BAD_CALLS)
def test_bad_input_raises_an_input_error_that_names_the_cause(cause, path, layers):
    with pytest.raises(nephroloop.InputError, match=cause):
        BAD_CALLS[cause](path, layers)


@pytest.mark.parametrize(
    ("command", "function", "elsewhere"),
    [
        ("segment", "segment", {"out"}),
        ("report", "write_results", {"classes"}),
        ("report", "score", {"classes", "out"}),
        ("measure", "measure", {"classes", "out"}),
        ("classify", "classify", {"out"}),
    ],
)
def test_each_flag_of_a_slides_command_is_a_keyword(command, function, elsewhere):
    parser = argparse.ArgumentParser(add_help=False)
    import_module(f"nephroloop.cli.{command}").add_arguments(parser)
    flags = {action.dest for action in parser._actions if action.option_strings}
    assert flags - set(inspect.signature(getattr(nephroloop, function)).parameters) == elsewhere


def test_segmenting_and_scoring_import_neither_pandas_nor_matplotlib(path):
    script = (
        f"import sys, nephroloop as n; p = {str(path)!r}\n"
        "layers = n.segment(p, layers='Glomeruli')\n"
        "print(layers, n.score(p, layers), {'pandas', 'matplotlib'} & set(sys.modules))"
    )
    assert run_python("-c", script).stdout.endswith(" set()\n")
