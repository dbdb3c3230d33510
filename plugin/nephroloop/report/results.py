"""A slide's folder of results: its annotations, scores and report."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import orjson

from nephroloop.annotations.annotation import Annotation
from nephroloop.annotations.dsa import from_dsa, to_dsa_file
from nephroloop.annotations.elements import MALFORMED
from nephroloop.annotations.layer import Layer
from nephroloop.annotations.rerun import with_proposals
from nephroloop.annotations.review import with_review_stated
from nephroloop.annotations.standing import standing_layers
from nephroloop.annotations.truth import has_truth
from nephroloop.errors import LabelError
from nephroloop.measures.biopsy import Biopsy
from nephroloop.measures.scores import Scores, score_biopsy
from nephroloop.measures.wording import table_row
from nephroloop.options import ScoreOptions
from nephroloop.report.page import render_page
from nephroloop.saving import save, save_json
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
        self._slide, self.path = slide, Path(out, slide.name)
        if self.path.is_file():  # `out` is the slide's own folder.
            self.path = self.path.with_name(f"{slide.name}.results")
        self._annotations = self.path / "annotations.json"

    @cached_property
    def standing(self) -> list[Layer]:
        """The layers that are there, if we wrote them for this slide."""
        layers = standing_layers(str(self._annotations), self._stored or [])
        sizes = {layer.origin.slide_size for layer in layers if layer.origin}
        is_ours = any(annotation.posted for annotation in self._stored or ())
        return layers if is_ours and sizes <= {self._slide.size} else []

    def add(self, proposals: Sequence[Layer], **options: Any) -> Results:
        """Write proposals, with the corrections that are there carried forward."""
        is_whole = self.standing and not any(map(_is_edited, self._stored or ()))
        return self._write(with_proposals(self.standing, proposals), not is_whole, options)

    def replace(self, layers: Sequence[Layer], **options: Any) -> Results:
        """Write layers as they are."""
        stated = {_content(with_review_stated(layer)) for layer in layers}
        is_lost = any(has_truth(layer) and _content(layer) not in stated for layer in self.standing)
        return self._write(layers, not self.standing or is_lost, options)

    def settings(self, **options: Any) -> ScoreOptions:
        """Those given, with what a person gave for the slide's last scores filling in."""
        try:
            earlier = dict(json.loads((self.path / "scores.json").read_bytes()))
        except (FileNotFoundError, *MALFORMED):
            earlier = {}
        return ScoreOptions(**options).or_earlier(earlier)

    @cached_property
    def _stored(self) -> list[Annotation] | None:
        try:
            document = json.loads(self._annotations.read_bytes())
            return from_dsa(str(self._annotations), document, as_labels=False)
        except (FileNotFoundError, LabelError, *MALFORMED):
            return None

    def _write(self, layers: Sequence[Layer], keep_old: bool, options: dict[str, Any]) -> Results:
        settings = self.settings(**options)
        biopsy = Biopsy(self._slide, layers, settings.levels)
        scores = score_biopsy(biopsy, settings.specimen)
        page = render_page(biopsy, scores)
        content = orjson.dumps(to_dsa_file(list(map(with_review_stated, layers))))
        if keep_old and self._annotations.exists() and self._annotations.read_bytes() != content:
            names = (self.path / f"annotations.before-{number}.json" for number in count(1))
            kept = next(name for name in names if not name.exists())
            save(kept, self._annotations.read_bytes())
            logger.warning("A copy of the earlier %s is kept as %s.", self._annotations, kept.name)
        save(self._annotations, content)
        save(self.path / "report.html", page.encode(errors="replace"))
        save(self.path / "scores.csv", to_csv([table_row(scores.to_json())]))
        save_json(self.path / "scores.json", scores.to_json())
        return Results(scores, self.path / "report.html")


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
    shapes = layer.shapes, layer.history.rejected if layer.history else ()
    return layer.name, layer.awaits_review, *(frozenset(s.key for s in own) for own in shapes)


def _is_edited(annotation: Annotation) -> bool:
    edits = annotation.edits
    return bool(edits.added or edits.removed)
