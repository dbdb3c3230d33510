"""What a study found, in one form for its JSON, its page and its summary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from typing import Any

from nephroloop import __version__
from nephroloop.plurals import counted
from nephroloop.study.plots import ConfusionMatrix, Plot
from nephroloop.tables.table import Table

Row = dict[str, Any]


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    rows: list[Row]
    text: str = ""
    plots: Sequence[Plot | ConfusionMatrix] = ()


@dataclass
class StudyResult:
    title: str
    summary: str = ""
    figures: Row = field(default_factory=dict)
    """The headline numbers."""
    sections: list[Section] = field(default_factory=list)
    """The tables of numbers, with their plots."""
    notes: list[str] = field(default_factory=list)
    """Why a number is not given, and what to bear in mind."""
    flags: list[str] = field(default_factory=list)
    """Each flag of a slide that the numbers use."""
    left_out: list[str] = field(default_factory=list)
    read: list[Row] = field(default_factory=list)
    """For each input: its file, sheet and columns, and what they were taken for."""
    methods: str = ""
    parts: list["StudyResult"] = field(default_factory=list)
    """The result for each measure and condition, where a study has several."""
    shares_plot_data: bool = True
    """Whether each plot's points are saved as a table beside it."""

    def add(
        self,
        key: str,
        title: str,
        rows: list[Row],
        text: str = "",
        plots: Sequence[Plot | ConfusionMatrix] = (),
    ) -> None:
        if rows:
            self.sections.append(Section(key, title, rows, text, plots))

    def read_in_words(self) -> list[str]:
        return [
            "; ".join(
                f"{key.replace('_', ' ')}: {_in_words(value)}"
                for key, value in row.items()
                if value
            )
            for row in self.read
        ]

    def in_words(self) -> str:
        lines = [self.summary, *(f"{part.title}: {part.summary}" for part in self.parts)]
        lines += dict.fromkeys(note for own in (self, *self.parts) for note in own.notes)
        if count := sum(len(own.left_out) for own in (self, *self.parts)):
            lines.append(f"The report lists what was left out: {counted(count, 'item')}.")
        return "\n".join([*lines, *(f"Read {line}." for line in self.read_in_words())])

    def to_json(self) -> Row:
        tables = {section.key: section.rows for section in self.sections}
        parts = [{"title": part.title} | part.to_json() for part in self.parts]
        lists = {"notes": self.notes, "flags": self.flags, "left_out": self.left_out}
        extras = {"read": self.read, "methods": self.methods, "parts": parts}
        return self.figures | tables | lists | {key: own for key, own in extras.items() if own}

    def without_cases(self) -> "StudyResult":
        """A copy for readers who may not see the slides: it has no slide's name and no case."""

        def counts(lines: list[str]) -> list[str]:
            return [f"{counted(len(lines), 'item')}, which the job's log lists"] if lines else []

        figures = {key: value for key, value in self.figures.items() if key != "cases"}
        return replace(
            self, figures=figures, flags=counts(self.flags), left_out=counts(self.left_out),
            shares_plot_data=False,
        )  # fmt: skip

    def __repr__(self) -> str:
        return f"<StudyResult {self.title}: {self.summary}>"


def source_of(table: Table, columns: Mapping[str, Any], **more: Any) -> Row:
    """What was read of a table, for `StudyResult.read`."""
    where = {"file": table.name, "sheet": table.sheet, "header_row": table.header_row}
    if table.settings.hidden_rows != "refuse":
        where["hidden_rows"] = table.settings.hidden_rows
    return where | {"columns": dict(columns), "missing": list(table.settings.missing or ())} | more


def software() -> str:
    """The end of a methods paragraph."""
    libraries = ", ".join(f"{n} {version(n)}" for n in ("statsmodels", "scikit-learn", "scipy"))
    return f"The analysis used nephroloop {__version__}, with {libraries}."


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(
            inner if str(inner).casefold() == key.casefold() else f"{key} ({_in_words(inner)})"
            for key, inner in value.items()
        )
    return ", ".join(value) if isinstance(value, list) else str(value)
