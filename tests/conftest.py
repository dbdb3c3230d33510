import os
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import pytest
from hypothesis import settings

from nephroloop import Segmenter, open_slide
from nephroloop.synthetic import biopsy as synthetic
from tests.helpers import require

# Tests run side by side, and torch's threads would spin while they wait for a core.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

_drawn = lru_cache(64)(synthetic.draw_biopsy)


def draw_biopsy(*arguments, **options):
    """A biopsy takes seconds to draw, and many tests and every replay ask for the same ones."""
    drawn = _drawn(*arguments, **options)
    return replace(drawn, pixels=drawn.pixels.copy(), layers=[*map(replace, drawn.layers)])


synthetic.draw_biopsy = draw_biopsy  # Before any module takes it by name.

_SLOW = (
    "tests/training/", "tests/test_papers.py", "tests/archive/", "tests/segmentation/",
    "tests/study/test_classifier.py", "tests/test_packaging.py", "tests/models/", "tests/cli/",
)  # fmt: skip


def pytest_collection_modifyitems(items):
    """Slow files go first, so that the workers end on quick ones, and at the same time."""
    items.sort(key=lambda item: [not item.nodeid.startswith(slow) for slow in _SLOW])


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("NEPHROLOOP_DATA", "")
    require(folder and Path(folder).is_dir(), "NEPHROLOOP_DATA does not name the real data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def biopsy():
    return draw_biopsy(1, cores=2, length_um=3000, scar_share=0.25, um_per_px=1)


@pytest.fixture(scope="session")
def biopsy_path(biopsy, tmp_path_factory):
    return biopsy.save(tmp_path_factory.mktemp("biopsy") / "biopsy.tif")


@pytest.fixture(scope="session")
def biopsy_slide(biopsy_path):
    return open_slide(biopsy_path)


@pytest.fixture(scope="session")
def segmenter():
    return Segmenter(device="cpu", layers=["Glomeruli"])


@pytest.fixture(scope="session")
def proposals(biopsy_slide):
    """Every layer of the starter."""
    return Segmenter(device="cpu", layers=["all"]).segment(biopsy_slide)
