"""How a synthetic biopsy is stained and shaped. The default is a tidy PAS section."""

from dataclasses import dataclass, field

import numpy as np

from nephroloop.annotations.classes import Colour


@dataclass(frozen=True)
class Stain:
    lumen: Colour = (240, 232, 241)
    interstitium: Colour = (219, 170, 208)
    fibrosis: Colour = (212, 150, 196)
    membrane: Colour = (172, 58, 142)
    mesangium: Colour = (178, 78, 154)
    brush_border: Colour = (197, 108, 174)
    hyaline: Colour = (204, 104, 170)
    nucleus: Colour = (84, 54, 132)
    proximal: Colour = (212, 156, 203)
    distal: Colour = (218, 186, 220)
    atrophic: Colour = (208, 168, 210)
    blood: Colour = (214, 170, 190)


_WHITE = (240, 237, 241)
STAIN_COLOURS = {
    "PAS": Stain(),
    "H&E": Stain(
        _WHITE, (236, 190, 210), (230, 165, 195), (226, 150, 186), (205, 115, 165),
        (218, 120, 165), (226, 130, 172), (100, 60, 135), (218, 118, 164), (214, 150, 190),
        (212, 150, 190), (220, 60, 80)),
    "silver": Stain(
        _WHITE, (130, 110, 130), (95, 80, 100), (30, 22, 34), (55, 40, 60), (165, 95, 130),
        (70, 55, 75), (85, 50, 105), (185, 105, 140), (180, 125, 165), (170, 120, 160),
        (205, 70, 90)),
    "trichrome": Stain(
        _WHITE, (160, 175, 212), (115, 140, 200), (80, 105, 175), (100, 105, 170),
        (145, 95, 145), (105, 135, 195), (75, 30, 70), (160, 60, 100), (170, 110, 150),
        (160, 110, 155), (185, 35, 55)),
}  # fmt: skip
_STAINS = (Stain(), *STAIN_COLOURS.values())


@dataclass(frozen=True)
class Look:
    stain: Stain = field(default_factory=Stain)
    glomeruli_per_mm2: float = 2.6
    tubule_um: float = 58
    stretch: float = 1.35
    gap_um: float = 2.5
    membrane_um: float = 1.2
    epithelium: float = 1
    """How many times its usual height. A high one closes the lumen."""
    space: float = 1
    """How many times its usual width Bowman's space is."""
    capillary_wall_um: float = 1.1
    untidiness: float = 0
    """From 0 to 1: tubules wind and merge, lumens are ragged, and cytoplasm is grainy."""
    lesion_share: float = 0
    """Of glomeruli, those with a crescent or a scar. Of tubules, the inflamed and degenerated."""
    cast_share: float = 0
    """Of tubules, those that a hyaline cast distends. They look like small sclerotic glomeruli."""


def any_look(random: np.random.Generator, stain: str | None = None) -> Look:
    """That stain or one of the four, mixed anew, on tissue of any build."""
    chosen = STAIN_COLOURS[stain] if stain else _STAINS[random.integers(len(_STAINS))]
    usual = np.array(list(vars(chosen).values()))
    density = -np.log(usual / 256) * np.exp(random.normal(0, 0.22, (len(usual), 1)))
    colours = (256 * np.exp(-density * np.exp(random.normal(0, 0.07, usual.shape)))).astype(int)
    return Look(
        stain=Stain(*map(tuple, colours.tolist())),
        tubule_um=random.uniform(38, 68),
        stretch=float(random.choice([1, 1.2, 1.5, 2.5])),
        gap_um=float(random.choice([0.2, 0.6, 1.2, 2.5, 4.5])),
        membrane_um=random.uniform(0.6, 1.6),
        epithelium=random.uniform(0.6, 1.7),
        space=random.uniform(0.15, 1.8),
        untidiness=random.uniform(0.5, 1),
    )
