"""The options of batches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nephroloop.options.choices import PIXEL_SIZES_UM
from nephroloop.options.parameter import Options, option, same_as
from nephroloop.options.segmenting import DeviceOptions, SegmentOptions

if TYPE_CHECKING:
    pass


@dataclass(frozen=True, kw_only=True)
class ArchiveOptions(Options):
    api_url: str | None = option(
        None,
        "Address",
        "The archive's address, such as https://host/api/v1. By default, it is read from the "
        "environment variable GIRDER_API_URL.",
    )


@dataclass(frozen=True, kw_only=True)
class BatchOptions(ArchiveOptions):
    um_per_px: float | None = option(
        None,
        "Pixel size (µm)",
        "The pixel size in micrometres of those slides that do not give their own.",
        "number",
        limits=PIXEL_SIZES_UM,
    )
    overrule_scale: bool = option(
        False, "Overrule scale", "Use --um-per-px for every slide, in place of its own.", "switch"
    )
    layers: Sequence[str] | None = same_as(SegmentOptions, "layers")
    threads: int | None = same_as(DeviceOptions, "threads")
    jobs: int = option(
        4,
        "Jobs",
        "The most jobs to have submitted at a time. Give twice the number of workers.",
        "integer",
        limits=(1, 1000),
    )
    retries: int = option(
        2,
        "Retries",
        "How often to retry a slide whose job failed. An unreadable slide is not retried.",
        "integer",
        limits=(0, 20),
    )
    patience: float = option(
        45,
        "Patience",
        "Give up on a job that has reported nothing for this many seconds.",
        "number",
        limits=(1, math.inf),
    )
    image: str | None = option(
        None, "Image", "The plugin's image and tag. By default, the last one that was added."
    )
