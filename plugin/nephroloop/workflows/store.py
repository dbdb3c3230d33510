"""What a workflow needs of the place that keeps one slide's annotations and results.

There are two stores: `FolderStore`, a folder on disk, and `ArchiveStore`, an item in the archive.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from nephroloop.annotations.class_map import ClassMap
from nephroloop.annotations.corrections.rerun import next_round
from nephroloop.annotations.layer import Layer
from nephroloop.errors import InputError
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.report.panel import Summary
from nephroloop.report.sign_off import SignOff
from nephroloop.report.slide import Link
from nephroloop.slides.slide import Slide

_MOST_REPOSTS = 5


class Store(Protocol):
    """What was stored for another slide of the same name is never taken for this one's."""

    @property
    def name(self) -> str:
        """The slide's name."""

    @property
    def slide(self) -> Slide:
        """The slide, at the pixel size that a person gave for it, if she ever gave one."""

    @property
    def patient(self) -> str:
        """Whose slide it is, or "" if that is not known."""

    @property
    def link(self) -> Link | None:
        """Makes a link to a place in the viewer, where there is a viewer."""

    @property
    def class_map(self) -> ClassMap:
        """What the lab's own class names mean, from the nearest folder that says."""

    def writing(self) -> AbstractContextManager[object]:
        """Write results inside this, so that no other writer or cancel leaves half of them."""

    def layers(self) -> list[Layer]:
        """The slide's layers as they are now, with every saved correction."""

    def has_changed(self) -> bool:
        """Whether anyone else has saved an edit since the last `layers`."""

    def add_layers(self, layers: Sequence[Layer]) -> None:
        """Make these the current versions of their layers. The slide's other layers stay."""

    def mark_reviewed(self, names: Sequence[str]) -> None:
        """Record that a person has checked those layers, wherever they were looked for."""

    def score_options(self, given: ScoreOptions) -> ScoreOptions:
        """Fill in what `given` leaves unset from what was given for this slide before."""

    def scores(self) -> Mapping[str, Any]:
        """The scores that were saved last. Empty if there are none."""

    def has_current_scores(self) -> bool:
        """False if the slide has no scores, or its annotations have changed since."""

    def save_scores(self, scores: Mapping[str, Any], summary: Summary | None = None) -> None:
        """Save scores that were worked out from the last `layers`, with any added since.

        `summary` is called only where there is a viewer, whose panel shows it.
        """

    def sign_off(self) -> SignOff | None:
        """Who signed off the scores that were saved last."""

    def has_file(self, name: str) -> bool: ...

    def read_file(self, name: str) -> bytes:
        """Empty if there is no such file."""

    def save_file(self, name: str, content: bytes) -> str:
        """Returns the file's path or address. A page's stays the same when it is saved again."""


def required_layers(store: Store) -> list[Layer]:
    if not (layers := store.layers()):
        raise InputError(store.name, "has no outlines. Segment it, or import some.")
    return layers


def settled_layers(store: Store) -> list[Layer]:
    """The current layers, after posting anew any whose latest round lacks a late edit."""
    for _ in range(_MOST_REPOSTS):
        layers = required_layers(store)
        if not (late := [m for m in layers if m.history and m.history.has_late_edits]):
            break
        store.add_layers(list(map(next_round, late)))
        if not store.has_changed():
            break
    return layers
