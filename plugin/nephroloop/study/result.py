"""What a study found, in one form for its JSON, its page and its summary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from typing import Any

from nephroloop import __version__
from nephroloop.plurals import counted
from nephroloop.study.plots import AnyPlot
from nephroloop.tables.table import Table

Row = dict[str, Any]


@dataclass(frozen=True)
class Section:
    key: str
    """Of its rows in the JSON. Empty if they are only a digest for the page."""
    title: str
    rows: list[Row]
    text: str = ""
    plots: Sequence[AnyPlot] = ()


@dataclass
class StudyResult:
    title: str
    summary: str = ""
    """The main result, in words."""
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
        plots: Sequence[AnyPlot] = (),
    ) -> None:
        if rows or plots:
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
        """Return every number and table, and what was read, as in the study's JSON file."""
        tables = {section.key: section.rows for section in self.sections if section.key}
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


def tables_in(document: Row) -> dict[str, list[Row]]:
    """Each table of a study's JSON, by its key, with one number to a cell.

    The tables of a study's parts are joined, with a column `part`.
    """
    tables = {
        key: list(map(_flat, rows))
        for key, rows in document.items()
        if key not in ("read", "parts") and rows and isinstance(rows, list)
        if isinstance(rows[0], dict)
    }
    for part in document.get("parts", ()):
        for key, rows in tables_in(part).items():
            tables.setdefault(key, []).extend({"part": part["title"]} | row for row in rows)
    return tables


def _flat(row: Row) -> Row:
    cells: Row = {}
    for key, value in row.items():
        if key.endswith(("interval", "limits", "quartiles")):
            cells |= zip((f"{key}_low", f"{key}_high"), value or (None, None), strict=True)
        elif isinstance(value, list):
            cells |= {f"{key}_{number}": own for number, own in enumerate(value, 1)}
        elif not isinstance(value, dict):
            cells[key] = value
    return cells


def source_of(table: Table, columns: Mapping[str, Any], **more: Any) -> Row:
    """What was read of a table, for `StudyResult.read`."""
    where = {"file": table.name, "sheet": table.sheet, "header_row": table.header_row}
    if table.settings.hidden_rows != "refuse":
        where["hidden_rows"] = table.settings.hidden_rows
    return where | {"columns": dict(columns), "missing": list(table.settings.missing or ())} | more


def software(*names: str) -> str:
    """The end of a methods paragraph. It names those libraries, or else the statistical ones."""
    names = names or ("statsmodels", "scikit-learn", "scipy")
    libraries = ", ".join(f"{name} {version(name)}" for name in names)
    return f"The analysis used nephroloop {__version__}, with {libraries}."


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(
            inner if str(inner).casefold() == key.casefold() else f"{key} ({_in_words(inner)})"
            for key, inner in value.items()
        )
    return ", ".join(value) if isinstance(value, list) else str(value)
