"""The published bands. They are whole percents with gaps, so a figure is first rounded, half up."""

import math
from bisect import bisect_left
from typing import Literal

Adequacy = Literal["adequate", "marginal", "inadequate", "arteries not counted"]

OXFORD_FEWEST_GLOMERULI, DONOR_FEWEST_GLOMERULI, VOLUME_FEWEST_PROFILES = 8, 25, 8
MARGINAL_GLOMERULI, _ADEQUATE_GLOMERULI = 7, 10
BANFF_CI_TOPS = (5, 25, 50)
_PLAIN = ("minimal", "mild", "moderate", "severe")


def band_of(percent: float, *tops: float) -> int:
    """`tops` are the last whole percents of each band but the highest."""
    return bisect_left(tops, math.floor(round(percent, 6) + 0.5))


def banff_ci(percent: float) -> int:
    return band_of(percent, *BANFF_CI_TOPS)


def banff_ct(percent: float) -> int:
    """Under 0.5% rounds to none, so that a speck is not ct1."""
    return band_of(percent, 0, 25, 50)


def oxford_t(percent: float) -> int:
    return band_of(percent, 25, 50)


def oxford_c(with_crescents: int, glomeruli: int) -> int:
    return 0 if not with_crescents else 1 if 4 * with_crescents < glomeruli else 2


def chronicity_points(percent: float) -> int:
    return band_of(percent, 9, 25, 50)


def plain_band(percent: float) -> str:
    return _PLAIN[chronicity_points(percent)]


def chronicity_grade(total: int) -> str:
    return _PLAIN[bisect_left((1, 4, 7), total)]


def donor_points(percent: float) -> int:
    return band_of(percent, 0, 19, 50)


def donor_vessel_points(lumen_to_wall: float) -> int:
    """Remuzzi's bands are words: a wall that is thickened, as wide as the lumen, or far wider.

    We take them for at least a half, once and twice the lumen's diameter.
    """
    return sum(lumen_to_wall <= top for top in (2, 1, 0.5))


def adequacy(glomeruli: int, arteries: int | None) -> Adequacy:
    """The lower of what the glomeruli and the arteries allow."""
    if glomeruli < MARGINAL_GLOMERULI or arteries == 0:
        return "inadequate"
    if arteries is None:
        return "arteries not counted"
    return "adequate" if glomeruli >= _ADEQUATE_GLOMERULI and arteries >= 2 else "marginal"


def wilson_interval(percent: float, count: int) -> tuple[float, float]:
    """95%, in percent. A library's would import SciPy, which takes longer than segmenting."""
    z, share = 1.959964, percent / 100
    centre = (share + z**2 / (2 * count)) / (1 + z**2 / count)
    reach = z * math.sqrt(share * (1 - share) / count + (z / (2 * count)) ** 2) / (1 + z**2 / count)
    return round(100 * max(0, centre - reach), 1), round(100 * min(1, centre + reach), 1)


def weibel_gomez_um3(mean_profile_um2: float) -> float:
    return 1.382 / 1.01 * mean_profile_um2**1.5
