import json

import numpy as np
import shapely
import torch

from nephroloop.annotations.layer import Shape
from starter.sources import LABELS, training_images
from starter.tubules.casts import with_casts
from starter.tubules.data import Crop, to_raster
from starter.tubules.labels import BETWEEN, DISTAL, PROXIMAL, RULED_OUT, UNKNOWN
from starter.tubules.training import add_lymphocytes
from tests.helpers import filled

NEIGHBOURS = Shape(shapely.box(0, 0, 50, 50), PROXIMAL), Shape(shapely.box(50, 0, 100, 50), DISTAL)


def labels_along_the_top(is_complete):
    raster = to_raster(Crop("synthetic", "", filled(128, 128), NEIGHBOURS, is_complete))
    row = raster.ruled_out[0]
    return row[np.r_[True, row[1:] != row[:-1]]].tolist()


def test_neighbours_are_parted_but_a_tubule_does_not_shrink_from_the_edge_of_its_crop():
    assert labels_along_the_top(True) == [
        RULED_OUT[k] for k in (PROXIMAL, BETWEEN, DISTAL, BETWEEN)
    ]


def test_in_an_incomplete_crop_only_the_rim_of_a_tubule_is_background():
    assert labels_along_the_top(False)[-2:] == [RULED_OUT[BETWEEN], RULED_OUT[UNKNOWN]]


def test_exactly_the_tubules_that_get_a_cast_are_relabelled():
    shapes = [Shape(shapely.Point(20 + 40 * i, 20).buffer(18), DISTAL) for i in range(20)]
    pixels = np.full((40, 800, 3), 255, np.uint8)
    painted, relabelled = with_casts(pixels, shapes, 1, np.random.default_rng(0))
    has_cast = [shape.group == "tubule with cast" for shape in relabelled]
    assert has_cast == (painted[20, 20::40, 1] < 220).tolist()
    assert 0 < sum(has_cast) < len(shapes)


def test_the_labelled_crops_are_of_images_that_weights_may_learn_from(data):
    allowed = {str(image.image.relative_to(data)) for image in training_images(data)}
    labels = json.loads((LABELS / "tubules.json").read_bytes())
    assert set(labels) <= allowed
    named = {name for crops in labels.values() for crop in crops for name in crop["outlines"]}
    assert named <= set(RULED_OUT)


def test_lymphocytes_are_painted_between_tubules_and_never_in_them():
    torch.manual_seed(0)
    rgb, labels = torch.full((8, 3, 64, 64), 0.6), torch.full((8, 1, 64, 64), RULED_OUT[BETWEEN])
    labels[..., 32:] = RULED_OUT[DISTAL]
    is_dark = add_lymphocytes(rgb, labels)[:, 1] < 0.5
    assert is_dark[..., :32].float().mean() > 0.05
    assert not is_dark[..., 34:].any()
