import cv2
import numpy as np
import pytest

from nephroloop import open_slide, read_layers
from nephroloop.morphometry.compartments import Crop, compartments, crop_of, normalised_lab
from nephroloop.morphometry.glomerular_features import features_from, features_of
from tests.helpers import filled
from tests.morphometry import reference


@pytest.fixture(params=["SESCAM_102-11", "VUHSK_2072-3"])
def crop(request, data):
    picture = data / f"crops/train/{request.param}.jpg"
    slide = open_slide(picture, 1)
    (layer,) = read_layers(picture.with_suffix(".mask.png"), slide=slide)
    return crop_of(slide, layer.objects[0].geometry.buffer(-3), 0.5)


def test_normalisation_and_compartments_match_the_reference(crop):
    rgb, kinds = reference.normalised(crop.pixels)
    lab = normalised_lab(crop.pixels)
    assert np.abs(cv2.cvtColor(lab, cv2.COLOR_Lab2RGB).astype(int) - rgb).mean() < 2
    assert (compartments(lab) == kinds).mean() > 0.97


def test_every_feature_matches_the_reference(crop):
    rgb, kinds = reference.normalised(crop.pixels)
    fast, plain = (f(rgb, crop.mask, kinds, 0.5) for f in (features_from, reference.features))
    assert len(fast) == 233
    assert fast == pytest.approx(plain, rel=0.03, abs=0.005)


def test_a_paler_stain_gives_the_same_compartments(crop):
    paler = Crop((255 - (255 - crop.pixels) * 0.75).astype(np.uint8), crop.mask, 0.5)
    first, second = features_of(crop), features_of(paler)
    assert first["nuclei_share"] == pytest.approx(second["nuclei_share"], abs=0.04)


@pytest.mark.parametrize("side", [1, 2, 40])
@pytest.mark.parametrize("colour", [(255, 255, 255), (200, 120, 190)])
def test_a_blank_or_tiny_outline_gives_finite_features(side, colour):
    mask = np.pad(np.ones((side, side), np.uint8), 4)
    assert np.isfinite(list(features_of(Crop(filled(*mask.shape, colour), mask, 1)).values())).all()
