"""A person's signature on a slide's report. It holds for the outlines and settings that she saw."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TypedDict

from nephroloop.annotations.layer import Layer
from nephroloop.scoring.scores import Scores


class SignOff(TypedDict):
    by: str
    at: str
    digest: str


def sign(name: str, layers: Sequence[Layer], scores: Scores) -> SignOff:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return {"by": name, "at": now, "digest": _digest(layers, scores)}


def still_signed(
    earlier: SignOff | None, layers: Sequence[Layer], scores: Scores
) -> SignOff | None:
    """The `earlier` signature, unless what it was given for has changed."""
    return earlier if earlier and earlier["digest"] == _digest(layers, scores) else None


def _digest(layers: Sequence[Layer], scores: Scores) -> str:
    outlines = sorted((layer.name, layer.awaits_review, sorted(layer.keys)) for layer in layers)
    settings = scores.specimen, scores.level_pieces, scores.um_per_px, scores.tissue_mm2
    return hashlib.sha256(repr((outlines, settings)).encode()).hexdigest()[:16]
