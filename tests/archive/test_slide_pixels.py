"""A slide in the archive has the pixels, scale and fingerprint that its file has on disk."""

import numpy as np
import pytest
from PIL import ExifTags, Image

from demo import load_slide
from nephroloop import open_slide
from nephroloop.archive.slides import open_item
from nephroloop.errors import SlideError
from tests.slides.test_encodings import ENCODINGS, HALF_A_MICROMETRE, REFUSED, all_of, crop

NAMES = "12-bit.png", "cmyk.tif", "12-bit.ome.tif", "float.tif", "levels.tif", "z.ome.tif"


@pytest.mark.parametrize("name", NAMES)
def test_an_upload_has_its_files_pixels(name, archive, folder, biopsy, tmp_path):
    ENCODINGS[name](tmp_path / name, pixels := crop(biopsy))
    item = load_slide(archive, folder, tmp_path / name)
    if "largeImage" not in item:  # The server does not take a PNG for a slide unless asked.
        archive.post(f"item/{item['_id']}/tiles")
    remote = open_item(archive, archive.getItem(item["_id"]), 1)
    assert np.array_equal(all_of(remote), pixels)
    assert remote.fingerprint == open_slide(tmp_path / name, 1).fingerprint


def test_an_upload_from_imagej_has_its_scale(archive, folder, biopsy, tmp_path):
    HALF_A_MICROMETRE["imagej-micron.tif"](path := tmp_path / "a.tif", crop(biopsy))
    assert open_item(archive, load_slide(archive, folder, path)).um_per_px == 0.5


def test_an_upload_of_five_channels_is_refused_as_fluorescence(archive, folder, biopsy, tmp_path):
    REFUSED["five-channels"][0](path := tmp_path / "a.ome.tif", crop(biopsy))
    with pytest.raises(SlideError, match="fluorescence"):
        open_item(archive, load_slide(archive, folder, path), 1)


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_a_turned_picture_is_read_as_the_viewer_shows_it(name, archive, folder, biopsy, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    Image.fromarray(crop(biopsy)).save(tmp_path / name, exif=exif)
    item = load_slide(archive, folder, tmp_path / name)
    shown = archive.get_bytes(f"item/{item['_id']}/tiles/region", encoding="PNG")
    (tmp_path / "shown.png").write_bytes(shown)
    expected = all_of(open_slide(tmp_path / "shown.png", 1))
    assert np.array_equal(all_of(open_item(archive, item, 1)), expected)


def test_an_item_of_no_size_that_the_server_shows_opens(
    archive, folder, biopsy, tmp_path, monkeypatch
):
    """A DICOMweb item is one: its pixels are on another server."""
    ENCODINGS["z.ome.tif"](path := tmp_path / "a.ome.tif", pixels := crop(biopsy))
    item = load_slide(archive, folder, path) | {"size": 0}
    monkeypatch.setattr(archive, "getFile", lambda file_id: {"_id": file_id, "size": None})
    assert np.array_equal(all_of(open_item(archive, item, 1)), pixels)
