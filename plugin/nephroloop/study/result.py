"""What an analysis found, in one form for both its JSON and its page."""

from dataclasses import dataclass, field
from typing import Any

Row = dict[str, Any]


@dataclass(frozen=True)
class Plot:
    caption: str
    x: str
    y: str
    xs: list[float]
    ys: list[float]
    levels: dict[str, float] | None = None
    line: tuple[float, float] | None = None


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    rows: list[Row]
    text: str = ""
    plots: list[Plot] = field(default_factory=list)


@dataclass
class StudyResult:
    title: str
    summary: str = ""
    figures: Row = field(default_factory=dict)
    sections: list[Section] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Why a figure is not given, and what to bear in mind."""
    left_out: list[str] = field(default_factory=list)

    def in_words(self) -> str:
        left_out = [f"{len(self.left_out)} rows or cases are left out: the report lists them."]
        return "\n".join([self.summary, *self.notes, *left_out * bool(self.left_out)])

    def to_json(self) -> Row:
        tables = {section.key: section.rows for section in self.sections}
        return self.figures | tables | {"notes": self.notes, "left_out": self.left_out}
