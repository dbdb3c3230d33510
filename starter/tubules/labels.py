"""The Tubules layer's classes, and what each of its labels rules out."""

from nephroloop.annotations.classes import ATROPHIC, ATROPHIC_WITH_CAST, WITH_CAST

TUBULE, PROXIMAL, DISTAL = "tubule", "proximal tubule", "distal tubule"
CLASSES = TUBULE, PROXIMAL, DISTAL, ATROPHIC, WITH_CAST, ATROPHIC_WITH_CAST
"""No pixel is labelled as the first. It is what a tubule is called if no kind wins its vote."""
BETWEEN, UNKNOWN = "between", "unknown"


def _allowing(*kinds: str) -> int:
    return sum(1 << bit for bit, name in enumerate((BETWEEN, *CLASSES)) if name not in kinds)


RULED_OUT = {
    UNKNOWN: 0,
    **{name: _allowing(name) for name in (BETWEEN, *CLASSES[1:])},
    TUBULE: _allowing(*CLASSES[1:]),
    "proximal or distal": _allowing(PROXIMAL, DISTAL),
    "distal or atrophic": _allowing(DISTAL, ATROPHIC),
    "in scar": _allowing(ATROPHIC, ATROPHIC_WITH_CAST, WITH_CAST),
    "with a cast": _allowing(WITH_CAST, ATROPHIC_WITH_CAST),
}
"""For each label, the bits of a `Raster`. The last five leave a tubule's kind partly open."""
