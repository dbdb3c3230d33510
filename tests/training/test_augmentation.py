import pytest
import torch

from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.training.augmentation import jitter_stains, photograph, recolour
from nephroloop.training.special_stains import restain

GLASS_ROWS = slice(0, 8)


@pytest.fixture(scope="module")
def patches():
    """Copies of one patch of tissue, with a strip of glass on top."""
    pixels = draw_biopsy(0, cores=1, length_um=500, um_per_px=3).pixels[260:324, 200:264].copy()
    pixels[:12] = 242
    return (torch.from_numpy(pixels).permute(2, 0, 1) / 255).expand(64, -1, -1, -1)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    "change", [restain, jitter_stains, lambda x: recolour(x, 1), lambda x: photograph(x, 1)]
)
@pytest.mark.parametrize("shade", [0.0, 1.0])
def test_a_blank_patch_stays_within_the_range_of_rgb(change, shade):
    changed = change(torch.full((16, 3, 32, 32), shade))
    assert ((changed >= 0) & (changed <= 1)).all()


def test_restaining_leaves_glass_clear(patches):
    assert restain(patches)[..., GLASS_ROWS, :].min() > 0.85


def test_restaining_gives_matrix_the_blue_of_trichrome_and_the_black_of_silver(patches):
    red, _, blue = restain(patches, matrix_hint=3.0)[..., 16:, :].mean((2, 3)).T
    assert (blue > red + 0.25).any()
    assert (torch.maximum(red, blue) < 0.35).any()


def test_restaining_gives_cytoplasm_neither_of_those(patches):
    red, _, blue = restain(patches, matrix_hint=-3.0)[..., 16:, :].mean((2, 3)).T
    assert (red > blue - 0.1).float().mean() > 0.85


def test_only_the_asked_share_of_patches_become_photos(patches):
    is_changed = (photograph(patches, 0.25) != patches).flatten(1).any(1)
    assert 8 <= is_changed.sum() <= 24
