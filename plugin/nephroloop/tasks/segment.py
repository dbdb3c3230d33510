"""The task Segment."""

from nephroloop.cli.process import hold_until_exit
from nephroloop.options.segmenting import (
    ExtraLayers,
    ManySlides,
    RegionOptions,
    SegmentOptions,
    SlideOptions,
)
from nephroloop.tasks.job import Job
from nephroloop.tasks.spec import Task


def run(job: Job) -> None:
    from nephroloop.workflows.segment_items import ItemSegmenter

    options, region = job.options(SegmentOptions), job.arguments.region
    segmenter = ItemSegmenter(job.models, job.folder, options, job.options(ExtraLayers).names)
    hold_until_exit(segmenter)
    job.score_each(lambda store, progress: segmenter.segment(store, region, progress), "segmented")


SEGMENT = Task(
    name="Segment",
    description="Outline this slide's glomeruli, arteries, cortex and fibrosis (IFTA), and score "
    "it. Your corrections are kept. For research use only.",
    options=(RegionOptions, ExtraLayers, SlideOptions, SegmentOptions, ManySlides),
    visible=("region", "components", "tubules", "inflammation"),
    run=run,
)
