"""Score a slide from its current annotations, and write its report."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from shapely import Geometry

from nephroloop.annotations.classes import INFLAMMATION
from nephroloop.annotations.corrections.importing import without_remapped
from nephroloop.annotations.corrections.review import named_layers
from nephroloop.annotations.layer import Layer
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.progress import Progress, silent
from nephroloop.report.panel import panel_summary
from nephroloop.report.sign_off import SignOff, sign, still_signed
from nephroloop.report.slide import render_page
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.scoring.score_labels import table_row
from nephroloop.scoring.scores import Scores, score_slide
from nephroloop.scoring.serial_sections import compare_pieces, find_levels
from nephroloop.slides.nucleus_cache import blocks_found, dump_nuclei, load_nuclei
from nephroloop.tables.writing import to_csv
from nephroloop.workflows.store import Store, settled_layers

REPORT, NUCLEI = "report.html", "nuclei.npz"


@dataclass(frozen=True)
class ScoredSlide:
    scores: Scores
    report: str | None
    """The report's path or address, if one was written."""

    def __str__(self) -> str:
        report = f" Report: {self.report}" if self.report else ""
        return f"{self.scores.slide}: {self.scores.summary()}.{report}"


def report_slide(
    store: Store,
    options: ScoreOptions,
    reviewed: Sequence[str] = (),
    labels: Sequence[Layer] = (),
    progress: Progress = silent,
    signer: str = "",
) -> ScoredSlide:
    """Take in any `labels`, mark the layers named in `reviewed`, then score and report.

    A `signer` is the name of the person who signs the report off.
    """
    progress(0, "Reading the outlines")
    options = store.score_options(options)
    compare_pieces(store.slide)
    # Bad options must change nothing.
    find_levels(store.slide, options.levels)
    named_layers(store.name, [*store.layers(), *labels], reviewed)
    progress(0.5, "Scoring, and writing the report")
    with store.writing():
        if labels:
            store.add_layers([*labels, *without_remapped(store.layers(), labels)])
        store.mark_reviewed(reviewed)
        return save_results(store, settled_layers(store), options, with_report=True, signer=signer)


def rescore(store: Store) -> ScoredSlide:
    """Bring a slide's scores up to date with its annotations, and its report if it has one."""
    options = store.score_options(ScoreOptions())
    compare_pieces(store.slide)
    with store.writing():
        return save_results(store, settled_layers(store), options, store.has_file(REPORT))


def current_scores(store: Store) -> Mapping[str, Any]:
    """The slide's scores, worked out anew if they are out of date. Empty if it has none."""
    if store.scores() and not store.has_current_scores():
        return rescore(store).scores.to_json() if store.layers() else {}
    return store.scores()


def save_results(
    store: Store,
    layers: Sequence[Layer],
    options: ScoreOptions,
    with_report: bool,
    region: Geometry | None = None,
    signer: str = "",
) -> ScoredSlide:
    """Score `layers`, which the store holds, within `region` if one is given."""
    annotated = AnnotatedSlide(
        store.slide.with_stain(options.stain), layers, options.levels, region
    )
    with _stored_nuclei(store, annotated):
        scores = score_slide(annotated, options.specimen)
    if signer:
        sign_off: SignOff | None = sign(signer, layers, scores)
    else:
        sign_off = still_signed(store.sign_off(), layers, scores)
    store.save_scores(scores.to_json(), partial(panel_summary, annotated, scores, sign_off))
    if not with_report:
        return ScoredSlide(scores, None)
    store.save_file("scores.csv", to_csv([table_row(scores.to_json())]))
    page = render_page(annotated, scores, store.link, sign_off)
    return ScoredSlide(scores, store.save_file(REPORT, page))


@contextmanager
def _stored_nuclei(store: Store, annotated: AnnotatedSlide) -> Iterator[None]:
    """Keep the slide's nuclei, so that scoring after an edit reads no fine pixels."""
    slide, is_asked = annotated.slide, annotated.layer(INFLAMMATION) is not None
    stored = load_nuclei(slide, store.read_file(NUCLEI)) if is_asked else 0
    yield
    if is_asked and blocks_found(slide) > stored:
        store.save_file(NUCLEI, dump_nuclei(slide))
