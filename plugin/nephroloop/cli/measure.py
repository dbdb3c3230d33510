"""Write a row for each object of a slide: its shape, colour, compartments and features."""

import argparse

from nephroloop.cli.arguments import add_options
from nephroloop.cli.console import ProgressLine, show
from nephroloop.cli.report import add_slide_and_annotations, read_slide_and_annotations
from nephroloop.options.segmenting import MeasureOptions
from nephroloop.plurals import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_slide_and_annotations(parser)
    add_options(parser, MeasureOptions)


def run(arguments: argparse.Namespace) -> int:
    from nephroloop.morphometry.object_table import COLUMNS, Morphometry
    from nephroloop.report.results import ResultFolder
    from nephroloop.tables.writing import save_table

    slide, layers = read_slide_and_annotations(arguments)
    folder = ResultFolder(slide, arguments.out)
    morphometry = Morphometry(slide, layers, folder.settings().levels)
    rows = morphometry.measure(MeasureOptions.of(vars(arguments)), ProgressLine())
    table = save_table(folder.path / "objects", rows, COLUMNS)
    show(f"{slide.name}: {counted(len(rows), 'object')}. Table: {table}")
    return 0
