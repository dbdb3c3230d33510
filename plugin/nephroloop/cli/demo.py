"""Segment a slide or, given none, a synthetic biopsy that is drawn for the purpose."""

import argparse
from pathlib import Path

from nephroloop.cli import segment
from nephroloop.cli.console import ProgressLine, show
from nephroloop.errors import OptionError

SYNTHETIC_NAME = "synthetic-biopsy.tif"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("slides", nargs="*", type=Path, metavar="SLIDE", help="Your own slide.")
    parser.add_argument(
        "--cohort",
        action="store_true",
        help="Segment nothing, but draw a synthetic study to try the other commands on: slides, "
        "labels, readers' ratings and clinical data.",
    )
    segment.add_segment_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.cohort:
        from nephroloop.synthetic.cohort import PATIENTS, write_cohort

        if arguments.slides:
            raise OptionError("--cohort", "draws its own slides. For yours, use segment FOLDER.")
        write_cohort(arguments.out, ProgressLine())
        show(f"{arguments.out} has a synthetic study of {PATIENTS} patients. None of it is real.")
        return 0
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
    pages: list[Path] = []
    exit_code = segment.run(arguments, pages)
    if pages:
        show("\nTo see the outlines and scores, open this in a browser:")
        for page in pages:
            show(f"  {page.absolute().as_uri()}")
    return exit_code
