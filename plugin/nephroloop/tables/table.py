"""A table in memory: its rows, its columns by title, and the settings that it was read with."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from nephroloop.errors import TableError
from nephroloop.options.choices import AUTO
from nephroloop.options.parameter import Options, flag
from nephroloop.tables.ids import column_key

_UNIT = re.compile(r"[(\[,].*|\bml ?/ ?min.*", re.IGNORECASE)
# "eGFR (5 years)" is another variable than "eGFR", where "eGFR (mL/min)" is the same one.
_LATER = re.compile(r"\d[ -]?(y(ea)?r?|mo?(nth)?|w(ee)?k?|d(ay)?)s?\b(?! ?[2²^])|follow|last", re.I)


@dataclass(frozen=True)
class ReadSettings:
    """What the user said of a table. Each is an option of the command that reads it."""

    sheet: str | None = None
    header_row: int | None = None
    columns: Collection[str] | None = None
    """Pairs such as "patient=MRN": the name that we look for, and the table's own title."""
    missing: Collection[str] | None = None
    decimal: str = AUTO
    date_order: str = AUTO
    censored: str = "refuse"
    hidden_rows: str = "refuse"
    flags: Mapping[str, str] = field(default_factory=dict)
    """The command's flag for each setting. A command need not offer them all."""

    @classmethod
    def of(cls, options: Options) -> Self:
        own = {name: value for name, value in vars(options).items() if hasattr(cls, name)}
        return cls(**own, flags={name: flag(name) for name in own})

    def cure(self, edit: str, setting: str, value: str = "") -> str:
        """The end of a refusal: how to edit the file, or the option that settles the matter."""
        if setting not in self.flags:
            return f"{edit}."
        return f"{edit}, or give {self.flags[setting]} {value}".rstrip() + "."

    @property
    def titles(self) -> dict[str, str]:
        pairs = (pair.split("=", 1) for pair in self.columns or ())
        return {column_key(name): title.strip() for name, title in pairs}


@dataclass(frozen=True)
class Table:
    name: str
    header: tuple[str, ...]
    rows: dict[int, tuple[Any, ...]]
    """By their number in the file. A cell is text, or a workbook's number or date."""
    decimal_mark: str = "."
    """Empty if the table's numbers do not show it."""
    sheet: str | None = None
    header_row: int = 1
    settings: ReadSettings = ReadSettings()
    hidden_columns: frozenset[int] = frozenset()

    def titled(self, title: str) -> int | None:
        """The column of that title, whatever its case, spacing or unit."""
        for key in (column_key, _without_unit):
            own = [key(text) for text in self.header]
            if (wanted := column_key(title)) and wanted in own:
                if own.count(wanted) > 1:
                    raise self._several(title, [i for i, k in enumerate(own) if k == wanted])
                return own.index(wanted)
        return None

    def find(self, *names: str) -> int | None:
        """The column that the user gave for `names[0]`, or else the first of those that it has."""
        if (given := self.settings.titles.get(column_key(names[0]))) is not None:
            if not given:
                return None
            names = (given, *names)
        return next((index for name in names if (index := self.titled(name)) is not None), None)

    def find_one(self, *names: str) -> int | None:
        """As `find`, for names that mean the same: a table with two of them is refused."""
        found = sorted({index for name in names if (index := self.titled(name)) is not None})
        if len(found) > 1 and column_key(names[0]) not in self.settings.titles:
            raise self._several(names[0], found)
        return self.find(*names)

    def column(self, *names: str) -> int:
        if (index := self.find(*names)) is None:
            titles = ", ".join(filter(None, self.header))
            raise TableError(self.name, f"has no column {names[0]!r}. Its columns are: {titles}.")
        return index

    def texts(self, column: int | None) -> dict[int, str]:
        """Each row's cell as text. A column that is absent is all empty."""
        return {n: "" if column is None else as_text(row[column]) for n, row in self.rows.items()}

    def only(self, rows: Collection[int]) -> Self:
        return replace(self, rows={row: self.rows[row] for row in sorted(rows)})

    def cell(self, row: int, column: int) -> str:
        """How an error names a cell."""
        return f"{self.name}, row {row}, column {self.header[column] or column + 1!r},"

    def _several(self, name: str, columns: list[int]) -> TableError:
        titles = " and ".join(repr(self.header[column]) for column in columns)
        cure = self.settings.cure("Rename all but one", "columns", f'"{name}=TITLE"')
        return TableError(self.name, f"has several columns that could be {name}: {titles}. {cure}")


def check_titles(*tables: Table) -> None:
    """Each title that the user gave must be in one of the tables that were read with it."""
    for title in filter(None, tables[0].settings.titles.values()):
        if all(table.titled(title) is None for table in tables):
            tables[0].column(title)


def as_text(cell: Any) -> str:
    """A workbook's 7.0 is "7"."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def words_of(title: str) -> list[str]:
    return re.findall(r"[^\W_]+", title.casefold())


def _without_unit(title: str) -> str:
    return column_key(_UNIT.sub(lambda unit: unit[0] if _LATER.search(unit[0]) else "", title))
