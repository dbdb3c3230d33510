"""A slide's flags, which go with it into every statistic."""

from collections.abc import Sequence

from nephroloop.annotations.layer import Layer
from nephroloop.scoring.scores import score
from nephroloop.slides.slide import Slide


def flags_of(slide: Slide, layers: Sequence[Layer], levels: str | None = None) -> tuple[str, ...]:
    """Those that the slide's report would show, with these layers."""
    return score(slide, layers, levels=levels).flags
