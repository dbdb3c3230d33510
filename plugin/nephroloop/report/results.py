"""A slide's folder of results: its annotations, scores and report."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson

from nephroloop.annotations.corrections.current_layers import current_layers
from nephroloop.annotations.corrections.edits import Annotation
from nephroloop.annotations.corrections.rerun import with_proposals
from nephroloop.annotations.corrections.review import with_review_stated
from nephroloop.annotations.corrections.truth import has_truth
from nephroloop.annotations.formats.dsa import from_dsa, to_dsa_file
from nephroloop.annotations.formats.elements import MALFORMED, explained
from nephroloop.annotations.formats.files import parse_json
from nephroloop.annotations.layer import Layer
from nephroloop.errors import InputError, LabelError
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.report.slide import Link, render_page
from nephroloop.saving import save, save_json, save_keeping
from nephroloop.scoring.annotated_slide import AnnotatedSlide
from nephroloop.scoring.score_labels import table_row
from nephroloop.scoring.scores import Scores, score_slide
from nephroloop.slides.files import open_slide
from nephroloop.slides.slide import Slide
from nephroloop.tables.writing import to_csv

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Results:
    scores: Scores
    report: Path


class ResultFolder:
    """`out`/<the slide's name>. Nothing that a person put in its `annotations.json` is lost."""

    def __init__(self, slide: Slide, out: str | Path) -> None:
        self._slide, self.path = slide, _folder_of(slide.name, out)
        self._annotations = self.path / "annotations.json"

    @cached_property
    def current(self) -> list[Layer]:
        """The layers that are there, if we wrote them for this slide."""
        layers = current_layers(str(self._annotations), self._stored)
        sizes = {layer.origin.slide_size for layer in layers if layer.origin}
        if not (
            any(annotation.posted for annotation in self._stored) and sizes <= {self._slide.size}
        ):
            return []
        fingerprint = _scores_in(self.path).get("fingerprint")
        if any(map(has_truth, layers)) and fingerprint not in (None, self._slide.fingerprint):
            raise InputError(
                self.path,
                "holds corrections to another slide of that name and size. Give another --out.",
            )
        return layers

    def add(self, proposals: Sequence[Layer], **options: Any) -> Results:
        """Write proposals, with the corrections that are there carried forward."""
        is_whole = self.current and not any(map(_is_edited, self._stored))
        return self._write(with_proposals(self.current, proposals), not is_whole, options)

    def replace(self, layers: Sequence[Layer], **options: Any) -> Results:
        """Write layers as they are. Any other that holds a person's work stays."""
        names = {layer.name for layer in layers}
        layers = [*layers, *(m for m in self.current if m.name not in names and has_truth(m))]
        stated = {_content(with_review_stated(layer)) for layer in layers}
        is_lost = any(has_truth(layer) and _content(layer) not in stated for layer in self.current)
        return self._write(layers, not self.current or is_lost, options)

    def settings(self, **options: Any) -> ScoreOptions:
        """Those given, with what a person gave for the slide's last scores filling in."""
        return ScoreOptions(**options).or_earlier(_scores_in(self.path))

    @cached_property
    def _stored(self) -> list[Annotation]:
        """A file of ours that cannot be read is an error: its corrections would be passed over."""
        source = str(self._annotations)
        content = self._annotations.read_bytes() if self._annotations.exists() else b"[]"
        try:
            with explained(source):
                return from_dsa(source, parse_json(source, content), as_labels=False)
        except LabelError:
            if b"round_id" in content.replace(b"\0", b""):
                raise
            return []

    def _write(self, layers: Sequence[Layer], keep_old: bool, options: dict[str, Any]) -> Results:
        scores, files = report_files(self._slide, layers, self.settings(**options))
        content = orjson.dumps(to_dsa_file(list(map(with_review_stated, layers))))
        (save_keeping if keep_old else save)(self._annotations, content)
        for name, content in files.items():
            save(self.path / name, content)
        facts = scores.to_json() | {"fingerprint": self._slide.fingerprint}
        save_json(self.path / "scores.json", facts)
        return Results(scores, self.path / "report.html")


def report_files(
    slide: Slide, layers: Sequence[Layer], settings: ScoreOptions, link: Link | None = None
) -> tuple[Scores, dict[str, bytes]]:
    annotated = AnnotatedSlide(slide, layers, settings.levels)
    scores = score_slide(annotated, settings.specimen)
    table, page = to_csv([table_row(scores.to_json())]), render_page(annotated, scores, link)
    return scores, {"scores.csv": table, "report.html": page}


def open_as_before(
    path: Path, um_per_px: float | None, out: Path, labels: Path | None = None
) -> Slide:
    """Given no pixel size, use one that was given for its results in `out` or beside `labels`."""
    name = path.absolute().name
    folders = filter(None, (_folder_of(name, out), labels and labels.parent))
    for scores in map(_scores_in, folders if um_per_px is None else ()):
        if (scores.get("slide"), scores.get("scale_source")) == (name, "given"):
            slide = open_slide(path, scores["um_per_px"])
            if scores.get("fingerprint") == slide.fingerprint:
                logger.info("%s: %s µm/px, as was given before.", name, slide.um_per_px)
                return slide
    return open_slide(path, um_per_px)


def _folder_of(slide: str, out: str | Path) -> Path:
    path = Path(out, slide)
    return path.with_name(f"{slide}.results") if path.is_file() else path  # `out` has the slide.


def _scores_in(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / "scores.json").read_bytes()))
    except (OSError, *MALFORMED):
        return {}


def write_results(
    slide: Slide, layers: Sequence[Layer], out: str | Path, **options: Any
) -> Results:
    """Write the annotations, scores and report to `out`/<the slide's name>.

    New proposals are joined with the corrections that are already there. The options are those of
    `score`.
    """
    folder = ResultFolder(slide, out)
    is_new = all(m.origin and m.history and not m.history.seen and not has_truth(m) for m in layers)
    return (folder.add if is_new else folder.replace)(layers, **options)


def _content(layer: Layer) -> tuple[object, ...]:
    rejected = frozenset(shape.key for shape in layer.history.rejected) if layer.history else ()
    return layer.name, layer.awaits_review, layer.keys, rejected


def _is_edited(annotation: Annotation) -> bool:
    edits = annotation.edits
    return bool(edits.added or edits.removed)
