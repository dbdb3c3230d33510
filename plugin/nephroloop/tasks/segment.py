"""The task Segment."""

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

    options, more = job.options(SegmentOptions), job.arguments.more_items
    segmenter = ItemSegmenter(job.models, job.folder, options, job.options(ExtraLayers).names)
    if more is None:
        results = [segmenter.segment(job.store(), job.arguments.region, job.progress)]
    else:
        items = map(job.archive.getItem, dict.fromkeys((job.item["_id"], *more)))
        results = segmenter.segment_each(
            job.stores(list(items)), job.arguments.region, job.progress
        )
    job.progress(1, results[-1].scores.summary() if results else "No slide could be segmented")
    print(*results, sep="\n")


SEGMENT = Task(
    name="Segment",
    description="Outline this slide's glomeruli, cortex and fibrosis (IFTA), and score it. Your "
    "corrections are kept. For research use only.",
    options=(RegionOptions, ExtraLayers, SlideOptions, SegmentOptions, ManySlides),
    visible=("region", "components", "tubules"),
    run=run,
)
