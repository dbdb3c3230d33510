"""The task Segment."""

import argparse
import tempfile
from pathlib import Path

import nephroloop
from nephroloop.options import STARTER, RegionOptions, SegmentOptions, SlideOptions
from nephroloop.progress import part_of
from nephroloop.tasks.job import JobProgress, finishing
from nephroloop.tasks.spec import Task


def run(arguments: argparse.Namespace) -> None:
    from nephroloop.archive.client import Archive
    from nephroloop.archive.posting import post_layers, post_scores
    from nephroloop.archive.slides import open_item

    progress = JobProgress()
    SlideOptions(um_per_px=arguments.um_per_px)
    archive = Archive(arguments.girderApiUrl, arguments.girderToken)
    item = archive.item_of_file(arguments.slide)
    archive.require_write_access(item)
    slide = open_item(archive, item, arguments.um_per_px)
    with tempfile.TemporaryDirectory() as folder:
        if arguments.model != STARTER:
            path = Path(folder, Path(archive.getFile(arguments.model)["name"]).name)
            path.write_bytes(archive.get_bytes(f"file/{arguments.model}/download"))
            arguments.model = path
        segmenter = nephroloop.Segmenter(**SegmentOptions.pick(vars(arguments)))
    layers = segmenter.segment(slide, arguments.region, part_of(progress, 0, 0.95))
    scores = nephroloop.score(slide, layers)
    with finishing():
        post_layers(archive, item, layers)
        post_scores(archive, item, scores)
    progress(1, scores.summary())
    print(f"{slide.name}: {scores.summary()}.")


SEGMENT = Task(
    name="Segment",
    description="Outline the glomeruli of this slide, and tell which are globally sclerotic. "
    "For research use only.",
    options=(RegionOptions, SlideOptions, SegmentOptions),
    visible=("region",),
    run=run,
)
