"""A slide's folder of results: its annotations, scores and report."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from nephroloop.annotations.dsa import to_dsa
from nephroloop.annotations.layer import Layer
from nephroloop.measures.scores import Scores, score
from nephroloop.report.page import render_page
from nephroloop.saving import save, save_json
from nephroloop.slides.slide import Slide

logger = logging.getLogger(__name__)

_DIGEST = ".annotations.sha256"


@dataclass(frozen=True)
class Results:
    scores: Scores
    report: Path


def write_results(slide: Slide, layers: Sequence[Layer], out: str | Path) -> Results:
    """Write `annotations.json`, `scores.json` and `report.html` to `out`/<the slide's name>."""
    folder = Path(out, slide.name)
    if folder.is_file():  # `out` is the slide's own folder.
        folder = folder.with_name(f"{slide.name}.results")
    scores = score(slide, layers)
    page = render_page(slide, layers, scores)
    _save_annotations(folder / "annotations.json", json.dumps(to_dsa(layers)).encode())
    save(folder / "report.html", page.encode())
    save_json(folder / "scores.json", scores.to_json())
    return Results(scores, folder / "report.html")


def _save_annotations(path: Path, content: bytes) -> None:
    """Replace our own earlier file, but never one that a person has changed."""
    digest = path.with_name(_DIGEST)
    if path.exists() and not (digest.exists() and digest.read_bytes() == _hash(path.read_bytes())):
        names = (path.with_name(f"annotations.edited-{number}.json") for number in count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        logger.warning("%s had been edited, and is kept as %s.", path, kept.name)
    save(path, content)
    save(digest, _hash(content))


def _hash(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
