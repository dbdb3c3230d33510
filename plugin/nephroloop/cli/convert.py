"""Convert a label file, by extension: .json (DSA), .geojson (QuPath), .xml (ImageScope), .png."""

import argparse
from pathlib import Path

import nephroloop
from nephroloop.cli.arguments import add_options
from nephroloop.cli.console import ProgressLine, show
from nephroloop.errors import InputError
from nephroloop.options.transfer import ClassOrder
from nephroloop.plurals import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        type=Path,
        metavar="IN",
        help="The label file to read. It can also be from ASAP, HALO, labelme or COCO.",
    )
    parser.add_argument("target", type=Path, metavar="OUT", help="The label file to write.")
    parser.add_argument(
        "--slide",
        type=Path,
        help="The labels' slide, which is needed to size a mask or to scale labels of a reduced "
        "copy. For a mask or an ASAP file, the default is the slide of the same name beside "
        "it.",
    )
    add_options(parser, ClassOrder)


def run(arguments: argparse.Namespace) -> int:
    from nephroloop.annotations.formats.elements import with_marks_shared

    source, target, classes = arguments.source, arguments.target, arguments.classes or ()
    if source.resolve() == target.resolve() or target.is_dir():
        raise InputError(target, "is a folder, or the file to convert. Give OUT another name.")
    (line := ProgressLine())(0, f"Reading {source.name}")
    path = arguments.slide or _slide_beside(source, target)
    slide = nephroloop.open_slide(path, um_per_px=1) if path else None
    layers = nephroloop.read_layers(source, classes, slide)
    line(0.5, f"Writing {target.name}")
    files = nephroloop.write_layers(target, layers, classes, slide)
    shapes = counted(sum(len(layer.shapes) for layer in with_marks_shared(layers)), "shape")
    show(f"{shapes}: {', '.join(map(str, files))}")
    return 0


def _slide_beside(source: Path, target: Path) -> Path | None:
    """Only where the coordinates depend on it, since opening a slide takes time."""
    from nephroloop.annotations.formats.asap import ROOT_TAG
    from nephroloop.datasets.pairing import slide_of_labels

    if not source.is_file():
        return None
    with source.open("rb") as file:
        is_asap = ROOT_TAG.encode() in file.read(1024)
    has_mask = ".png" in (source.suffix.lower(), target.suffix.lower())
    return slide_of_labels(source) if is_asap or has_mask else None
