"""Print the constants of slides/membranes.py, from tissue that shipped weights may learn from.

    python -m starter.membranes

They are a linear discriminant's, with the two signs taken as independent.
"""

from collections import defaultdict
from itertools import product

import numpy as np

from nephroloop.slides.membranes import membrane_signs
from nephroloop.slides.texture import fine_patches
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.synthetic.look import STAIN_COLOURS, Look
from starter.texture import real_sources

_STAINS = "PAS", "H&E"
_COARSEST_UM_PER_PX = 3  # A membrane is lost in coarser pixels.


def main() -> None:
    slides = [(s, stain) for s, stain, _ in real_sources() if s.um_per_px <= _COARSEST_UM_PER_PX]
    tiles = [pair for pair in slides if pair[0].tissue.area_mm2 < 1]
    slides = [pair for pair in slides if pair not in tiles] + tiles[::10]
    for seed, (stain, scar) in enumerate(product(_STAINS, (0, 0.4, 0.9)), 100):
        look = Look(STAIN_COLOURS[stain])
        drawn = draw_biopsy(seed, cores=1, length_um=1500, um_per_px=1, scar_share=scar, look=look)
        slides.append((drawn.slide, stain))
    signs = defaultdict(list)
    for slide, stain in slides:
        patches = fine_patches(slide.tissue, slide.read, slide.um_per_px)
        signs[stain].append(membrane_signs(patches, slide.tissue.glass))
    pas, he = (np.array(signs[stain]) for stain in _STAINS)
    print("Midway:", ((pas.mean(0) + he.mean(0)) / 2).round(2))
    print("Weights:", (2 * (pas.mean(0) - he.mean(0)) / (pas.var(0) + he.var(0))).round(1))


if __name__ == "__main__":
    main()
