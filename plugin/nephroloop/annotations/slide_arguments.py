"""What `score`, `measure`, `classify` and `write_results` make of their first two arguments."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias

from nephroloop.annotations.formats.files import read_layers
from nephroloop.annotations.layer import Layer
from nephroloop.annotations.slide_layers import Layers, checked_layers
from nephroloop.errors import InputError
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.slides.files import SlideLike, open_slide
from nephroloop.slides.slide import Slide

LayersLike: TypeAlias = Sequence[Layer] | Layer | str | Path
"""Layers, one layer, or a label file."""


class SlideArguments(NamedTuple):
    slide: Slide
    layers: Layers
    options: ScoreOptions


def slide_arguments(
    slide: SlideLike, layers: LayersLike, um_per_px: float | None, options: ScoreOptions
) -> SlideArguments:
    """What is unset of the pixel size and `options` is as the layers were segmented with."""
    if isinstance(layers, str | PathLike):
        opened = open_slide(slide, um_per_px)
        return SlideArguments(opened, read_layers(layers, slide=opened), options)
    checked = checked_layers(layers)
    sources = list(dict.fromkeys(layer.source for layer in checked if layer.source))
    given = [source.scale.um_per_px for source in sources if source.scale.source == "given"]
    is_unset = um_per_px is None and not isinstance(slide, Slide)
    opened = open_slide(slide, given[0] if given and is_unset else um_per_px)
    for source in sources:
        if source.size != opened.size:
            raise InputError(
                "The layers",
                "are of {}, which is {} x {} pixels. {} is {} x {}: give their own slide.".format(
                    source.name, *source.size, opened.name, *opened.size
                ),
            )
        options = options.or_else(source.options)
    return SlideArguments(opened, checked, options)
