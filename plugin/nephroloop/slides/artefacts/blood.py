"""A clot or a haemorrhage is wider than a tubule, and redder than the slide's reddest cells.

Red cells take eosin and trichrome's red dye. PAS leaves them pale, so blood is not found in it.
"""

import cv2
import numpy as np

from nephroloop.slides.artefacts.density_map import DensityMap, sample
from nephroloop.slides.texture import HE

_NARROWEST_UM, _SMALLEST_UM2 = 140, 30_000
# Redness is blue's density less red's, over green's. Packed red cells have 0.3 to 0.6. Outside H&E,
# healthy tubules amid scar can stand out as they do, so it takes more.
_LEAST_IN_HE, _LEAST_IN_OTHERS, _REDDER_BY = 0.3, 0.45, 0.1


def find_blood(slide: DensityMap, stain: str) -> np.ndarray:
    red, green, blue = cv2.split(cv2.GaussianBlur(slide.density, (3, 3), 0.6))
    redness = (blue - red) / (green + np.float32(0.05))
    is_red = slide.tissue & (redness > (_LEAST_IN_HE if stain == HE else _LEAST_IN_OTHERS))
    is_red &= green > 0.8 * slide.typical[1]
    blood = np.zeros_like(is_red)
    if not (suspect := _wide(slide, is_red)).any():
        return blood
    # Where most of the tissue is so red, it is the tubules that are.
    cells = slide.stained & ~suspect if suspect.sum() < slide.stained.sum() / 2 else slide.stained
    is_red &= redness > np.quantile(sample(redness, cells), 0.98) + _REDDER_BY
    for box, piece in slide.pieces(_wide(slide, is_red), _SMALLEST_UM2):
        blood[box.slices] |= piece
    return blood


def _wide(slide: DensityMap, mask: np.ndarray) -> np.ndarray:
    return slide.opened(slide.closed(mask, 48), _NARROWEST_UM)
