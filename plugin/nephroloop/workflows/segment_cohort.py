"""Segment a folder or a manifest of slides, with no server."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import msgspec

from nephroloop.annotations.classes import INFLAMMATION
from nephroloop.datasets.cohort import SlideFile
from nephroloop.models.model import Model
from nephroloop.options.parameter import documents_options
from nephroloop.options.segmenting import ScoreOptions, SegmentOptions, SlideOptions
from nephroloop.progress import Progress, each_with_progress, silent
from nephroloop.report.cohort_files import CASES, SLIDES, Cohort, save_pages, save_tables
from nephroloop.report.thumbnail import thumbnail
from nephroloop.scoring.cohort import DONE, WAITING, CohortSlide
from nephroloop.segmentation.segmenter import Segmenter
from nephroloop.workflows.folder_store import FolderStore
from nephroloop.workflows.report import REPORT, report_slide
from nephroloop.workflows.segment import segment_slide
from nephroloop.workflows.slide_files import (
    SlideFiles,
    Sources,
    cohort_slide,
    find_cohort,
    going_on_past,
    is_reported,
    options_for,
)

logger = logging.getLogger(__name__)

_THUMBNAIL, _RECORD = "thumbnail.jpg", ".segmented"


@documents_options(SlideOptions, SegmentOptions, ScoreOptions)
def segment_cohort(
    source: Sources,
    out: str | Path,
    *,
    progress: Progress = silent,
    um_per_px: float | None = None,
    model: str | Path | Model | None = None,
    layers: Sequence[str] | None = None,
    coarse_model: str | Path | Model | None = None,
    window_um: float = SegmentOptions.window_um,
    device: str = SegmentOptions.device,
    threads: int | None = None,
    specimen: str = ScoreOptions.specimen,
    levels: str | None = None,
    stain: str = ScoreOptions.stain,
) -> Cohort:
    """Segment many slides on this machine, and write the cohort's tables.

    Slides that this model has already segmented are skipped, so call it again to resume. If a
    slide cannot be read, its row gives the reason, and the other slides still finish.

    Args:
        source: A folder of slides, a manifest, or a list of folders, manifests and slides.
        out: A folder for each slide's results, and the cohort's tables and pages.
        progress: A function to call with the fraction that is done, and a message.

    Returns:
        A row for each slide and for each case, and the paths of the table and the page.

    Example:
        >>> print(nephroloop.segment_cohort("slides", "out").summary())
    """
    given, out = dict(locals()), Path(out)
    options, scale = ScoreOptions.of(given), SlideOptions.of(given).um_per_px
    title, files = find_cohort(source, out, (SLIDES, CASES))
    segmenter, opened = Segmenter(**SegmentOptions.pick(given)), SlideFiles(files, out, scale)
    run = _Run(segmenter, opened, options)
    slides = list(map(cohort_slide, files))
    for number, (slide, file) in enumerate(zip(slides, files, strict=True)):
        progress(0, f"Looking for earlier results: {number} of {len(slides)} slides")
        with going_on_past(slide):
            run.take_if_done(slide, file)
    waiting = [pair for pair in zip(slides, files, strict=True) if pair[0].result == WAITING]
    logger.info("%s has %d slides, and %d are still to do.", title, len(slides), len(waiting))
    try:
        for (slide, file), own_progress in each_with_progress(waiting, progress):
            with going_on_past(slide), opened.attempting(file):
                run.finish(slide, file, own_progress)
    except KeyboardInterrupt:
        logger.warning("The slides that are done are kept. The same command carries on.")
        raise
    finally:
        cohort = save_tables(out, slides)
    progress(1, "Writing the pages")
    save_pages(cohort, title, slides)
    return cohort


@dataclass(frozen=True)
class _Segmented:
    run: str
    model: str | None
    """The one that the layer named after that run."""


def _record_of(store: FolderStore) -> dict[str, _Segmented]:
    """By layer. With no record, the slide is segmented again, which loses nothing."""
    try:
        return msgspec.json.decode((store.path / _RECORD).read_bytes(), type=dict[str, _Segmented])
    except (FileNotFoundError, ValueError):
        return {}


class _Run:
    def __init__(self, segmenter: Segmenter, files: SlideFiles, options: ScoreOptions) -> None:
        self._segmenter, self._files, self._options = segmenter, files, options
        self._layers = [card.name for card in segmenter.cards]
        self._layers += [INFLAMMATION] * (INFLAMMATION in segmenter.unlearned)

    def take_if_done(self, slide: CohortSlide, file: SlideFile) -> None:
        if not FolderStore.has_results(file.path, self._files.out / file.subfolder):
            return
        store = self._files.store(file)
        if self._is_segmented(store) and is_reported(store, options_for(file, self._options)):
            self._take(slide, store)

    def finish(self, slide: CohortSlide, file: SlideFile, progress: Progress) -> None:
        """A slide that was only edited, or given another stain, needs no network."""
        store, options = self._files.store(file), options_for(file, self._options)
        if self._is_segmented(store) and store.layers():
            scored = report_slide(store, options, progress=progress)
        else:
            scored = segment_slide(store, self._segmenter, options, progress=progress)
            self._note_segmented(store, scored.scores.models)
        logger.info("%s", scored)
        self._take(slide, store)

    def _is_segmented(self, store: FolderStore) -> bool:
        """By this model and at this scale, in every layer that is asked for, and by none since.

        The scores cannot tell: a reviewed layer keeps its old model, and an imported one has none.
        """
        scores, record = store.scores(), _record_of(store)
        if not scores.get("whole_slide") or scores["um_per_px"] != store.slide.um_per_px:
            return False
        return all(
            name in record
            and record[name].run == self._run_on(store)
            and scores["models"].get(name) in (record[name].model, None)
            for name in self._layers
        )

    def _note_segmented(self, store: FolderStore, models: Mapping[str, str]) -> None:
        done = {name: _Segmented(self._run_on(store), models.get(name)) for name in self._layers}
        store.save_file(_RECORD, msgspec.json.encode(_record_of(store) | done))

    def _run_on(self, store: FolderStore) -> str:
        return f"{self._segmenter.model.card.id} {store.slide.um_per_px} {store.slide.fingerprint}"

    def _take(self, slide: CohortSlide, store: FolderStore) -> None:
        slide.take_scores(scores := store.scores())
        slide.link = quote(os.fsencode(store.path.relative_to(self._files.out) / REPORT))
        if slide.result == DONE and (slide.biopsy or slide.patient):
            if not store.has_current_file(_THUMBNAIL):
                store.save_file(_THUMBNAIL, thumbnail(store.slide, store.layers(), scores))
            slide.picture = (store.path / _THUMBNAIL).read_bytes
