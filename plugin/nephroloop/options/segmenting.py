"""The options of opening, segmenting, scoring and measuring a slide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nephroloop.options.choices import (
    AUTO,
    DEVICES,
    EVERY_LAYER,
    LAYERS,
    NO_LAYER,
    PIXEL_SIZES_UM,
    REVIEW_MEANS,
    SPECIMENS,
    STAINS,
    UNSET,
    Scope,
)
from nephroloop.options.cores import usable_cores
from nephroloop.options.parameter import Options, names, option

if TYPE_CHECKING:
    from nephroloop.models.model import Model


@dataclass(frozen=True, kw_only=True)
class SlideOptions(Options):
    um_per_px: float | None = option(
        None,
        "Pixel size (µm)",
        "The width of a full-resolution pixel in micrometres, in place of the slide's own.",
        "number",
        limits=PIXEL_SIZES_UM,
    )


@dataclass(frozen=True, kw_only=True)
class RegionOptions(Options):
    region: Sequence[float] | None = option(
        None,
        "Region",
        "Segment only the objects whose centre is in this region. Give left,top,width,height or a "
        "polygon's x,y pairs, in full-resolution pixels. -1,-1,-1,-1 is the whole slide.",
        "region",
    )


@dataclass(frozen=True, kw_only=True)
class ThreadOptions(Options):
    threads: int | None = option(
        None,
        "Threads",
        "The number of CPU threads. By default, one for each core.",
        "integer",
        limits=(1, 1024),
    )

    @property
    def thread_count(self) -> int:
        return self.threads or usable_cores()


@dataclass(frozen=True, kw_only=True)
class DeviceOptions(ThreadOptions):
    device: str = option(
        "auto",
        "Device",
        "Where the networks run. 'auto' takes a CUDA GPU if there is one. 'cpu' runs them in "
        "int8, and 'cpu-float' in full precision, which is slower.",
        choices=DEVICES,
    )


@dataclass(frozen=True, kw_only=True)
class SegmentOptions(DeviceOptions):
    model: "str | Path | Model | None" = option(
        None,
        "Model",
        "A model file. By default, the starter model or, in the archive, the folder's current one.",
        "file",
    )
    layers: Sequence[str] | None = option(
        None,
        "Layers",
        "The layers to find, by name, or all. By default, all but Tubules, Glomerular components "
        "and Inflammation.",
        "names",
    )
    coarse_model: "str | Path | Model | None" = option(
        None,
        "Coarse model",
        "A fast model that looks first, so that a slow model runs only where that one finds "
        "something.",
        "file",
    )
    window_um: float = option(
        8200.0,
        "Window (µm)",
        "The width of the largest piece of tissue that a network takes at once, up to 1,024 of "
        "its pixels. It changes memory use and speed, but barely the result.",
        "number",
        limits=(100, 10_000),
    )


@dataclass(frozen=True, kw_only=True)
class ExtraLayers(Options):
    """The form's way to ask for the layers that take longer."""

    components: bool = option(
        False, "Glomerular components", "Also outline each tuft and Bowman's space.", "switch"
    )
    tubules: bool = option(False, "Tubules", "Also outline every tubule.", "switch")
    inflammation: bool = option(
        False, "Inflammation", "Also count and map the nuclei between the tubules.", "switch"
    )

    @property
    def names(self) -> list[str]:
        return [p.label for name, _, p in self.parameters() if getattr(self, name)]


@dataclass(frozen=True, kw_only=True)
class ManySlides(Options):
    more_items: Sequence[str] | None = option(
        None,
        "More slides",
        "For scripts: the ids of items of this folder to segment in the same job. A bad slide is "
        "then named in the log, and does not fail the job.",
        "names",
    )
    fallback_um_per_px: float | None = option(
        None,
        "Pixel size if unknown (µm)",
        "For scripts: the pixel size of only those slides that do not give their own.",
        "number",
        limits=PIXEL_SIZES_UM,
    )


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(Options):
    specimen: str = option(
        UNSET,
        "Specimen",
        "The specimen type, which decides the grades that the report shows. 'unset' uses the "
        "'specimen' metadata of the slide or its folder in the archive, and otherwise shows only "
        "general bands.",
        choices=SPECIMENS,
    )
    levels: str | None = option(
        None,
        "Levels",
        "Overrules the grouping of serial sections. List the report's piece numbers level by "
        "level, as in '1,2; 3,4', or give 'one' if no piece repeats another. It is remembered "
        "until you give 'auto'.",
    )
    stain: str = option(
        UNSET,
        "Stain",
        "Overrules the stain that is recognised, as 'stain' metadata in the archive does. "
        "It is remembered until you give 'auto'.",
        choices=(UNSET, AUTO, *STAINS),
    )

    def or_else(self, other: "ScoreOptions") -> "ScoreOptions":
        """What is unset here is as in `other`."""
        given = {name: value for name, value in vars(self).items() if value not in (None, UNSET)}
        return replace(other, **given)

    def or_earlier(self, scores: Mapping[str, Any]) -> "ScoreOptions":
        """What is unset here is as a person gave it for the slide's earlier `scores`."""
        specimen = scores.get("specimen", UNSET) if self.specimen == UNSET else self.specimen
        levels = self.levels or (scores["level_pieces"] if scores.get("levels_given") else None)
        is_remembered = self.stain == UNSET and scores.get("stain_source") == "given"
        stain = scores["stain"] if is_remembered else self.stain
        return ScoreOptions(specimen=specimen, levels=levels, stain=stain)


@dataclass(frozen=True, kw_only=True)
class ReviewOptions(Options):
    reviewed: str = option(
        NO_LAYER,
        "Fully reviewed on this slide",
        REVIEW_MEANS,
        choices=(NO_LAYER, *LAYERS, "Cortex and IFTA", "Glomeruli, Cortex and IFTA", EVERY_LAYER),
    )

    @property
    def layer_names(self) -> list[str]:
        return reviewed_layers(self.reviewed)


def reviewed_layers(given: str | Sequence[str] | None) -> list[str]:
    text = ",".join(map(str, given)) if isinstance(given, list | tuple) else str(given or "")
    return [name for name in names(text.replace(" and ", ",")) if name.casefold() != NO_LAYER]


@dataclass(frozen=True, kw_only=True)
class QueueOptions(Options):
    scope: str = option(
        Scope.FOLDER, "Look in", "The slides to list places from.", choices=Scope.BOTH
    )
    layer: str = option(LAYERS[0], "Layer", "The layer to list.", choices=(*LAYERS, EVERY_LAYER))
    length: int = option(60, "Places", "How many places to list.", "integer", limits=(1, 1000))


@dataclass(frozen=True, kw_only=True)
class MeasureOptions(ThreadOptions):
    nuclei: bool = option(
        False,
        "Count nuclei",
        "Also count the nuclei of each glomerulus and tubule, which takes longer.",
        "switch",
    )
