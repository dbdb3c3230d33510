"""The task Segment."""

import argparse

import nephroloop
from nephroloop.options import RegionOptions, SegmentOptions, SlideOptions
from nephroloop.progress import part_of
from nephroloop.tasks.job import JobProgress, connect, finishing
from nephroloop.tasks.models import fetch_model
from nephroloop.tasks.spec import Task


def run(arguments: argparse.Namespace) -> None:
    from nephroloop.archive.annotations import post_proposals
    from nephroloop.archive.metadata import given_scale, post_scores
    from nephroloop.archive.model_shelf import ModelShelf
    from nephroloop.archive.slides import open_item

    progress = JobProgress()
    SlideOptions(um_per_px=arguments.um_per_px)
    archive, item, folder = connect(arguments)
    slide = open_item(archive, item, arguments.um_per_px or given_scale(item))
    model = fetch_model(ModelShelf(archive, folder["_id"]), arguments.model)
    segmenter = nephroloop.Segmenter(**SegmentOptions.pick(vars(arguments)) | {"model": model})
    proposals = segmenter.segment(slide, arguments.region, part_of(progress, 0, 0.95))
    with finishing():
        scores = nephroloop.score(slide, post_proposals(archive, item, proposals))
        post_scores(archive, item, scores)
    progress(1, scores.summary())
    print(f"{slide.name}: {scores.summary()}.")


SEGMENT = Task(
    name="Segment",
    description="Outline the glomeruli of this slide, and tell which are globally sclerotic. "
    "Your corrections are kept. For research use only.",
    options=(RegionOptions, SlideOptions, SegmentOptions),
    visible=("region",),
    run=run,
)
