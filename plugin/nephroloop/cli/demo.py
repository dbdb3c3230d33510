"""Segment a slide or, given none, a synthetic biopsy that is drawn for the purpose."""

import argparse
from pathlib import Path

from nephroloop.cli import segment
from nephroloop.cli.console import show

SYNTHETIC_NAME = "synthetic-biopsy.tif"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("slides", nargs="*", type=Path, metavar="SLIDE", help="Your own slide.")
    segment.add_segment_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.slides:
        from nephroloop.annotations.classes import GLOMERULI, SCLEROTIC
        from nephroloop.synthetic.biopsy import draw_biopsy

        biopsy = draw_biopsy()
        path = biopsy.save(arguments.out / "slides" / SYNTHETIC_NAME)
        drawn = biopsy.layer(GLOMERULI)
        show(
            f"No slide was given, so {path} is a synthetic PAS biopsy, not real tissue. It was "
            f"drawn with {len(drawn.objects)} glomeruli, {len(drawn.of(SCLEROTIC))} of them "
            "globally sclerotic."
        )
        arguments.slides = [path]
    return segment.run(arguments)
