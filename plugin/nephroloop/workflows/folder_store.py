"""A slide's folder of results on disk: `out`/<the slide's file name>."""

import hashlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock

from nephroloop.annotations.class_map import ClassMap
from nephroloop.annotations.collector import collector_paused
from nephroloop.annotations.corrections.current_layers import current_layers
from nephroloop.annotations.corrections.review import as_reviewed, with_review_stated
from nephroloop.annotations.corrections.truth import has_truth
from nephroloop.annotations.formats.dsa import from_dsa, to_dsa_file
from nephroloop.annotations.formats.elements import explained
from nephroloop.annotations.formats.files import read_layers
from nephroloop.annotations.formats.json_text import encoded, parse_json
from nephroloop.annotations.formats.slide_stamp import check_fingerprints, fingerprints_in, stamped
from nephroloop.annotations.layer import Layer
from nephroloop.errors import InputError, LabelError
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.saving import prepare_folder, save, save_json, save_keeping, spare_name
from nephroloop.slides.files import open_slide
from nephroloop.slides.slide import Slide
from nephroloop.workflows.results_index import SCORES, ResultsIndex, scores_in

logger = logging.getLogger(__name__)

ANNOTATIONS = "annotations.json"


@dataclass(frozen=True)
class _AnnotationFile:
    content: bytes = b""
    layers: list[Layer] = field(default_factory=list)
    """Empty if another program wrote the file."""
    fingerprints: frozenset[str] = frozenset()
    is_edited: bool = False
    """A person has changed the file since we wrote it."""


class FolderStore:
    """A `Store`. Its writers take turns, and nothing of a person's is replaced without a copy."""

    link, patient = None, ""

    def __init__(self, slide: Slide, out: str | Path, subfolder: Path = Path()) -> None:
        """A cohort gives a `subfolder` of `out` to slides that have one name."""
        self.slide, self.name = slide, slide.name
        self.path = self._source = _folder_of(slide.name, Path(out, subfolder))
        self._index, self._file = ResultsIndex(Path(out)), _AnnotationFile()
        if not _has_results(self.path) and (earlier := self._index.find(slide.fingerprint)):
            self._source = earlier  # The slide has been renamed, or a cohort gave it a subfolder.
            if not subfolder.name and earlier == _folder_of(slide.name, earlier.parent):
                self.path = earlier
        self._lock = FileLock(self.path / ".lock")

    @classmethod
    def open(
        cls,
        path: Path,
        um_per_px: float | None,
        out: Path,
        labels: Path | None = None,
        subfolder: Path = Path(),
    ) -> "FolderStore":
        """Given no pixel size, use one that was given for its results in `out` or with `labels`."""
        own = _folder_of(path.absolute().name, out / subfolder)
        folders = filter(None, (own, labels and labels.parent))
        for scores in map(scores_in, folders if um_per_px is None else ()):
            if scores.get("scale_source") == "given":
                slide = open_slide(path, scores["um_per_px"])
                if slide.has_fingerprint(scores.get("fingerprint", "")):
                    logger.info("%s: %s µm/px, as was given before.", slide.name, slide.um_per_px)
                    return cls(slide, out, subfolder)
        store = cls(open_slide(path, um_per_px), out, subfolder)
        if um_per_px is None and (scores := store.scores()).get("scale_source") == "given":
            return cls(open_slide(path, scores["um_per_px"]), out, subfolder)
        return store

    @staticmethod
    def has_results(slide: Path, out: Path) -> bool:
        """Whether `out` has any under that slide's name. The slide is not opened."""
        return _has_results(_folder_of(slide.absolute().name, out))

    @cached_property
    def class_map(self) -> ClassMap:
        return ClassMap.near(self.path)

    def read_labels(self, path: Path, classes: Sequence[str]) -> list[Layer]:
        """A label file for this slide. It is refused if it is from another slide's results."""
        beside = scores_in(path.parent) if path.name.startswith("annotations.") else {}
        check_fingerprints(str(path), filter(None, [beside.get("fingerprint")]), self.slide)
        return read_layers(path, classes, self.slide)

    @contextmanager
    def writing(self) -> Iterator[None]:
        prepare_folder(self.path)
        with self._lock:
            if self._lock.lock_counter == 1:
                self._take_over()
            yield

    def layers(self) -> list[Layer]:
        file = self._read()
        if not self._is_another_slides(file):
            return file.layers
        if any(map(has_truth, file.layers)):
            raise InputError(
                self.path, "holds corrections to another slide of that name. Give another --out."
            )
        return []

    def has_changed(self) -> bool:
        return self._file is not self._read()

    def add_layers(self, layers: Sequence[Layer]) -> None:
        with self.writing():
            before, names = self.layers(), {layer.name for layer in layers}
            layers = [*layers, *(layer for layer in before if layer.name not in names)]
            kept = {_content(with_review_stated(layer)) for layer in layers}
            is_lost = any(
                has_truth(m) and _content(with_review_stated(m)) not in kept for m in before
            )
            self._write(layers, keep_copy=is_lost or not before)

    def mark_reviewed(self, names: Sequence[str]) -> None:
        if names:
            with self.writing():
                self._write(as_reviewed(self.name, self.layers(), names), keep_copy=False)

    def score_options(self, given: ScoreOptions) -> ScoreOptions:
        return given.or_earlier(self.scores())

    def scores(self) -> dict[str, Any]:
        scores = scores_in(self._source)
        fingerprint = scores.get("fingerprint")
        return scores if fingerprint is None or self.slide.has_fingerprint(fingerprint) else {}

    def has_current_scores(self) -> bool:
        scores = self.scores()
        is_unedited = scores.get("annotations_sha256") == _digest(self._saved())
        return is_unedited and scores.get("class_map") == self.class_map.digest

    def sign_off(self) -> None:
        """A folder on disk has no users, so nobody signs its report."""

    def save_scores(self, scores: Mapping[str, Any], summary: object = None) -> None:
        sources = {
            "fingerprint": self.slide.fingerprint,
            "annotations_sha256": _digest(self._file.content),
            "class_map": self.class_map.digest,
        }
        save_json(self.path / SCORES, {**scores, **sources})
        self._index.record(self.slide.fingerprint, self.path)

    def has_file(self, name: str) -> bool:
        return (self.path / name).exists()

    def has_current_file(self, name: str) -> bool:
        """Whether it was written since the scores were."""
        file, scores = self.path / name, self.path / SCORES
        return file.exists() and scores.exists() and file.stat().st_mtime >= scores.stat().st_mtime

    def read_file(self, name: str) -> bytes:
        return (self.path / name).read_bytes() if self.has_file(name) else b""

    def save_file(self, name: str, content: bytes) -> str:
        save(self.path / name, content)
        return str(self.path / name)

    def _saved(self) -> bytes:
        path = self._source / ANNOTATIONS
        return path.read_bytes() if path.exists() else b""

    def _read(self) -> _AnnotationFile:
        if (content := self._saved()) != self._file.content:
            self._file = _parse(str(self._source / ANNOTATIONS), content, self.class_map)
        return self._file

    @collector_paused()
    def _write(self, layers: list[Layer], keep_copy: bool) -> None:
        documents = to_dsa_file(list(map(with_review_stated, layers)))
        content = encoded([stamped(document, self.slide) for document in documents])
        # An editor takes no lock, and may have saved while these layers were being encoded.
        keep_copy = keep_copy or self._file.is_edited or self.has_changed()
        (save_keeping if keep_copy else save)(self.path / ANNOTATIONS, content)
        self._file = _AnnotationFile(content, layers, frozenset([self.slide.fingerprint]))

    def _is_another_slides(self, file: _AnnotationFile) -> bool:
        """Files of version 0.3 have their slide's fingerprint only in the scores."""
        sizes = {layer.origin.slide_size for layer in file.layers if layer.origin}
        fingerprints = file.fingerprints or filter(
            None, [scores_in(self._source).get("fingerprint")]
        )
        is_same = all(map(self.slide.has_fingerprint, fingerprints))
        return not (is_same and sizes <= {self.slide.size, (0, 0)})

    def _take_over(self) -> None:
        """Make the folder this slide's own, before the first write."""
        if self._source != self.path and not _has_results(self.path):
            logger.info("%s: carrying on from its results in %s.", self.name, self._source)
            for name in (name for name in (ANNOTATIONS, SCORES) if (self._source / name).exists()):
                save(self.path / name, (self._source / name).read_bytes())
        self._source = self.path
        if not self.layers() and self._is_another_slides(self._file):
            prepare_folder(aside := spare_name(self.path))
            for file in (file for file in self.path.iterdir() if not file.name.startswith(".")):
                file.rename(aside / file.name)
            logger.warning("The results of another slide of that name are now in %s.", aside)


@collector_paused()
def _parse(source: str, content: bytes, class_map: ClassMap) -> _AnnotationFile:
    """A file of ours that cannot be read is an error: its corrections would be passed over."""
    try:
        with explained(source):
            documents = parse_json(source, content or b"[]")
            annotations = from_dsa(source, documents, as_labels=False)
            fingerprints = frozenset(fingerprints_in(documents))
    except LabelError:
        if b"round_id" in content.replace(b"\0", b""):
            raise
        return _AnnotationFile(content)
    if not any(annotation.posted for annotation in annotations):
        return _AnnotationFile(content)
    is_edited = any(a.edits.added or a.edits.removed for a in annotations)
    return _AnnotationFile(
        content, current_layers(source, annotations, class_map), fingerprints, is_edited
    )


def _folder_of(slide: str, out: str | Path) -> Path:
    path = Path(out, slide)
    return path.with_name(f"{slide}.results") if path.is_file() else path  # `out` has the slide.


def _has_results(folder: Path) -> bool:
    return (folder / ANNOTATIONS).exists() or (folder / SCORES).exists()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _content(layer: Layer) -> tuple[object, ...]:
    rejected = frozenset(shape.key for shape in layer.history.rejected) if layer.history else ()
    return layer.name, layer.awaits_review, layer.keys, rejected
