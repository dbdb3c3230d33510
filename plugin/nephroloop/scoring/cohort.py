"""A cohort's slides, on disk or in the archive, and their table."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from nephroloop.scoring.score_labels import table_row
from nephroloop.scoring.scores import FIGURES
from nephroloop.slides.stain_names import stain_named
from nephroloop.tables.own_columns import own_titles
from nephroloop.tables.writing import Row

DONE, EMPTY, FAILED, WAITING = "done", "no tissue", "failed", "not run"


@dataclass(eq=False, kw_only=True)
class CohortSlide:
    name: str
    patient: str = ""
    biopsy: str = ""
    stain_name: str = ""
    """As the user wrote it, such as "Jones"."""
    place: Row = field(default_factory=dict)
    """The columns that say where it is."""
    metadata: Row = field(default_factory=dict)
    """The user's own columns."""
    link: str = ""
    """To its report, from the cohort's folder, or to the slide in the viewer."""
    picture: Callable[[], bytes] = bytes
    """Gives a small JPEG of it, or nothing."""
    result: str = WAITING
    reason: str = ""
    scores: Row = field(default_factory=dict)
    """As a table's cells."""

    @property
    def stain(self) -> str:
        return self.scores.get("stain") or (self.stain_name and stain_named(self.stain_name))

    def take_scores(self, scores: Mapping[str, Any]) -> None:
        # A large cohort repeats a few statuses a million times.
        row = table_row(scores).items()
        self.scores = {sys.intern(k): sys.intern(v) if isinstance(v, str) else v for k, v in row}
        self.result = DONE if scores["tissue_mm2"] else EMPTY
        self.reason = "" if scores["tissue_mm2"] else "No tissue was found."

    def fail(self, reason: str) -> None:
        self.result, self.reason = FAILED, reason

    def row(self) -> dict[str, Any]:
        """Without the user's own columns."""
        facts = {"slide": self.name, "patient": self.patient, "biopsy": self.biopsy, **self.place}
        facts |= {"result": self.result, "reason": self.reason}
        facts |= {"stain": self.stain, "stain_name": self.stain_name}
        return {**facts, **self.scores, **facts}


def slide_table(slides: Sequence[CohortSlide]) -> list[dict[str, Any]]:
    return with_metadata([slide.row() for slide in slides], [slide.metadata for slide in slides])


def with_metadata(rows: list[dict[str, Any]], metadata: Sequence[Row]) -> list[dict[str, Any]]:
    """Give every row the same columns, with the user's own last."""
    ours = dict.fromkeys(title for row in rows for title in row)
    titles = own_titles((*ours, *FIGURES), (title for own in metadata for title in own))
    for number, own in enumerate(metadata):
        rows[number] = ours | rows[number] | {new: own.get(old) for old, new in titles.items()}
    return rows
