"""A slide's folder of results: its annotations, scores and report."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from nephroloop.annotations.dsa import from_dsa, review_to_dsa, to_dsa
from nephroloop.annotations.files import read_layers
from nephroloop.annotations.layer import Layer
from nephroloop.annotations.rerun import carry_forward
from nephroloop.annotations.standing import standing_layers
from nephroloop.annotations.truth import has_truth
from nephroloop.errors import LabelError
from nephroloop.measures.scores import Scores, score
from nephroloop.report.page import render_page
from nephroloop.saving import save, save_json
from nephroloop.slides.slide import Slide

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Results:
    scores: Scores
    report: Path


def write_results(slide: Slide, layers: Sequence[Layer], out: str | Path) -> Results:
    """Write `annotations.json`, `scores.json` and `report.html` to `out`/<the slide's name>.

    Corrections in an `annotations.json` that is already there are carried forward.
    """
    folder = Path(out, slide.name)
    if folder.is_file():  # `out` is the slide's own folder.
        folder = folder.with_name(f"{slide.name}.results")
    layers = _with_corrections(folder / "annotations.json", slide, layers)
    scores = score(slide, layers)
    page = render_page(slide, layers, scores)
    save(folder / "annotations.json", json.dumps(_documents(layers)).encode())
    save(folder / "report.html", page.encode(errors="replace"))
    save_json(folder / "scores.json", scores.to_json())
    return Results(scores, folder / "report.html")


def _documents(layers: Sequence[Layer]) -> list[dict]:
    """The file replaces all that was there, so a review of the whole slide is made anew."""
    documents = to_dsa(layers)
    if reviewed := {layer.name for layer in layers if layer.history and layer.history.reviewed}:
        written = standing_layers("", from_dsa("", documents))
        documents += [review_to_dsa(layer) for layer in written if layer.name in reviewed]
    return documents


def _with_corrections(path: Path, slide: Slide, layers: Sequence[Layer]) -> list[Layer]:
    """A file that a person changed is also set aside whole, in case it holds more than we read."""
    if not path.exists():
        return list(layers)
    try:
        standing = read_layers(path)
    except LabelError as error:
        logger.warning("%s", error)
        standing = []
    size = slide.width, slide.height
    ours = [layer for layer in standing if layer.origin and layer.origin.slide_size == size]
    if not ours or ours != standing or any(map(has_truth, ours)) or _has_notes(ours):
        names = (path.with_name(f"annotations.before-{number}.json") for number in count(1))
        kept = next(name for name in names if not name.exists())
        save(kept, path.read_bytes())
        logger.warning("%s had been edited. A copy of it is kept as %s.", path, kept.name)
    proposed = {layer.name for layer in layers}
    if not all(layer.origin for layer in layers):
        return list(layers)
    return carry_forward(ours, layers) + [layer for layer in ours if layer.name not in proposed]


def _has_notes(layers: Sequence[Layer]) -> bool:
    return any(shape.note or not shape.by_model for layer in layers for shape in layer.shapes)
