"""Segment a slide around its corrections, and save the outlines and scores."""

from collections.abc import Sequence

from nephroloop.annotations.corrections.rerun import with_proposals
from nephroloop.annotations.layer import Layer
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.progress import Progress, part_of, silent
from nephroloop.report.slide import prepare_page
from nephroloop.scoring.serial_sections import compare_pieces, find_levels
from nephroloop.segmentation.segmenter import Segmenter
from nephroloop.workflows.report import REPORT, ScoredSlide, save_results
from nephroloop.workflows.store import Store, settled_layers


def segment_slide(
    store: Store,
    segmenter: Segmenter,
    options: ScoreOptions,
    region: Sequence[float] | None = None,
    progress: Progress = silent,
) -> ScoredSlide:
    """With a `region`, the scores and the report are that region's."""
    proposals = propose(store, segmenter, options, region, progress)
    return save_proposals(store, proposals, options, with_report=True)


def propose(
    store: Store,
    segmenter: Segmenter,
    options: ScoreOptions,
    region: Sequence[float] | None,
    progress: Progress,
) -> list[Layer]:
    compare_pieces(store.slide)
    prepare_page()
    slide = store.slide.with_stain(store.score_options(options).stain)
    return segmenter.segment(slide, region, part_of(progress, 0, 0.9), store.layers())


def save_proposals(
    store: Store, proposals: Sequence[Layer], options: ScoreOptions, with_report: bool
) -> ScoredSlide:
    """Join a model's proposals with the corrections, which may have changed while it ran.

    A report that the store already has is always renewed.
    """
    options = store.score_options(options)
    find_levels(store.slide, options.levels)  # Bad options must change nothing.
    with store.writing():
        layers = with_proposals(store.layers(), proposals)
        store.add_layers(layers[: len(proposals)])
        others = layers[len(proposals) :]  # They may have shapes from the rounds just replaced.
        if store.has_changed() or any(m.history and m.history.has_late_edits for m in others):
            layers = settled_layers(store)
        region = next((m.origin.region for m in proposals if m.origin), None)
        if region is not None and store.scores().get("whole_slide"):
            save_results(store, layers, options, store.has_file(REPORT))
            return save_results(store, layers, options, with_report, region)
        return save_results(store, layers, options, with_report or store.has_file(REPORT), region)
