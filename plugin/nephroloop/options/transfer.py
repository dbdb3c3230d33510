"""The options of bringing label files in and out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from nephroloop.options.choices import CLASS_MAP_FILE, Scope
from nephroloop.options.parameter import Options, option


@dataclass(frozen=True, kw_only=True)
class ClassOrder(Options):
    classes: Sequence[str] | None = option(
        None,
        "Classes",
        "What the file's own names mean, such as Normal=glomerulus,GS=sclerotic glomerulus. It "
        f"adds to the folder's {CLASS_MAP_FILE}. Names with no '=' are the classes of a mask's "
        "values, or of ImageScope's unnamed layers, in order from 1.",
        "names",
    )


@dataclass(frozen=True, kw_only=True)
class ImportOptions(Options):
    labels: str | None = option(
        None,
        "Label file",
        "One label file for this slide. By default, all the label files that match a slide by "
        "name.",
        "file",
    )
    complete: bool = option(
        False,
        "Mark as reviewed",
        "Only if the files are right and complete for their layers, on the whole slide. The "
        "model's own outlines in those layers are then dropped.",
        "switch",
    )
    labels_folder: str | None = option(
        None,
        "Folder of label files",
        "Where the label files are. By default, the slide's own folder.",
        "directory",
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
        Scope.SLIDE,
        "Slides",
        "The slides to export. A whole folder's files come as a zip.",
        choices=Scope.BOTH,
    )
