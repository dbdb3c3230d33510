"""The options of bringing label files in and out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from nephroloop.options.choices import Scope
from nephroloop.options.parameter import Options, option


@dataclass(frozen=True, kw_only=True)
class ClassOrder(Options):
    classes: Sequence[str] | None = option(
        None,
        "Classes",
        "The classes of a mask's values, in order from 1, with commas between. On import, also "
        "those of ImageScope layers that have no name.",
        "names",
    )


@dataclass(frozen=True, kw_only=True)
class ImportOptions(Options):
    labels: str | None = option(
        None, "Label file", "One file for this slide. Unset, all that pair by name.", "file"
    )
    complete: bool = option(
        False,
        "Mark as reviewed",
        "Only if the files are right and complete for their layers, on the whole slide. The "
        "model's own outlines in those layers are then dropped.",
        "switch",
    )
    labels_folder: str | None = option(
        None, "Folder of label files", "Unset, the slide's own folder.", "directory"
    )


@dataclass(frozen=True, kw_only=True)
class ExportOptions(Options):
    SUFFIXES: ClassVar = {
        "QuPath": ".geojson",
        "ImageScope": ".xml",
        "DSA": ".json",
        "masks": ".mask.png",
    }

    format: str = option(
        "QuPath", "Format", "The program that is to open the files.", choices=tuple(SUFFIXES)
    )
    scope: str = option(
        Scope.SLIDE, "Slides", "A folder's files come as a zip.", choices=Scope.BOTH
    )
