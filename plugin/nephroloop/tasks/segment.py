"""The task Segment."""

from typing import TYPE_CHECKING

import nephroloop
from nephroloop.errors import InputError
from nephroloop.options.choices import REFUSED
from nephroloop.options.segmenting import (
    ExtraLayers,
    MoreItems,
    RegionOptions,
    ScoreOptions,
    SegmentOptions,
    SlideOptions,
)
from nephroloop.progress import Progress, part_of
from nephroloop.tasks.job import Job, finishing
from nephroloop.tasks.models import fetch_model
from nephroloop.tasks.spec import Task

if TYPE_CHECKING:
    from nephroloop.archive.client import Document


def run(job: Job) -> None:
    from nephroloop.archive.metadata import run_record
    from nephroloop.archive.model_registry import ModelRegistry

    arguments, registry = job.arguments, ModelRegistry(job.archive, job.folder["_id"])
    model = fetch_model(registry, arguments.model)
    extra = job.options(ExtraLayers).names
    layers = [*(arguments.layers or (m.card.name for m in model.select(None))), *extra]
    coarse = arguments.coarse_model and fetch_model(registry, arguments.coarse_model)
    chosen: dict = {"model": model, "layers": layers, "coarse_model": coarse}
    segmenter = nephroloop.Segmenter(**SegmentOptions.pick(vars(arguments)) | chosen)
    is_starter = not (arguments.model or registry.current_id())
    record = run_record(
        None if is_starter else model.card.id, nephroloop.__version__, arguments.layers
    )
    if arguments.more_items is None:
        return _segment(job, job.item, segmenter, record, job.progress)
    items = dict.fromkeys((job.item["_id"], *arguments.more_items))
    for done, item in enumerate(map(job.archive.getItem, items)):
        try:
            if item["folderId"] != job.folder["_id"]:
                raise InputError(
                    item["name"], "is in another folder, which may have another model."
                )
            progress = part_of(job.progress, done / len(items), (done + 1) / len(items))
            _segment(job, item, segmenter, record, progress)
        except InputError as error:
            print(f"\n{REFUSED} {item['_id']}: {error}", flush=True)


def _segment(
    job: Job,
    item: "Document",
    segmenter: "nephroloop.Segmenter",
    record: "Document",
    progress: Progress,
) -> None:
    from nephroloop.archive.annotations import SlideAnnotations
    from nephroloop.archive.metadata import post_scores, score_options
    from nephroloop.scoring.serial_sections import compare_pieces

    slide, annotations = job.open(item), SlideAnnotations(job.archive, item)
    settings = score_options(item, job.folder, ScoreOptions())
    region = job.arguments.region
    compare_pieces(slide)
    proposals = segmenter.segment(slide, region, part_of(progress, 0, 0.9), annotations.current())
    with finishing():
        scores = nephroloop.score(slide, annotations.propose(proposals), **vars(settings))
        is_whole = all(layer.origin and layer.origin.region is None for layer in proposals)
        post_scores(job.archive, item, scores.to_json(), record if is_whole else None)
    progress(1, scores.summary())
    print(f"{slide.name}: {scores.summary()}.")


SEGMENT = Task(
    name="Segment",
    description="Outline this slide's glomeruli, cortex and fibrosis (IFTA), and score it. Your "
    "corrections are kept. For research use only.",
    options=(RegionOptions, ExtraLayers, SlideOptions, SegmentOptions, MoreItems),
    visible=("region", "components", "tubules"),
    run=run,
)
