"""Find the header and rows of a CSV or Excel file."""

import csv
import io
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nephroloop.errors import TableError
from nephroloop.tables.writing import FORMULA_STARTS

MAX_BYTES = 256 * 1024**2
_MAX_CELLS = 25_000_000
_MAX_UNPACKED_BYTES = 2 * 1024**3
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_SAMPLE_LINES = 50


@dataclass(frozen=True)
class Table:
    name: str
    header: tuple[str, ...]
    rows: dict[int, tuple[Any, ...]]
    """By their number in the file. A cell is text, or a workbook's number or date."""
    delimiter: str = ""

    def find(self, *names: str) -> int | None:
        """The first of those columns that it has, whatever the case, spacing or unit."""
        for key in (column_key, _without_unit):
            own = [key(title) for title in self.header]
            for name in (name for name in map(column_key, names) if name in own):
                if own.count(name) > 1:
                    title = self.header[own.index(name)]
                    raise TableError(self.name, f"has two columns like {title!r}. Rename one.")
                return own.index(name)
        return None

    def column(self, *names: str) -> int:
        if (index := self.find(*names)) is None:
            titles = ", ".join(filter(None, self.header))
            raise TableError(self.name, f"has no column {names[0]!r}. Its columns are: {titles}.")
        return index

    def texts(self, column: int | None) -> dict[int, str]:
        """A workbook's 7.0 is "7". A column that is absent is all empty."""
        return {n: "" if column is None else _text(row[column]) for n, row in self.rows.items()}

    def cell(self, row: int, column: int) -> str:
        """How an error names a cell."""
        return f"{self.name}, row {row}, column {self.header[column] or column + 1!r},"


def column_key(title: str) -> str:
    return re.sub(r"[\W_]+", "", title.replace("%", "percent").casefold())


def _without_unit(title: str) -> str:
    return column_key(re.sub(r"[(\[,].*|\bml ?/ ?min.*", "", title, flags=re.IGNORECASE))


def _text(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def read_table(path: str | Path) -> Table:
    path = Path(path)
    if not path.is_file():
        raise TableError(path, "does not exist. Check its name and folder.")
    with path.open("rb") as file:
        return parse_table(str(path), file.read(MAX_BYTES + 1))


def parse_table(name: str, content: bytes) -> Table:
    """A workbook's first sheet with a table on it, or text with commas, semicolons or tabs."""
    if len(content) > MAX_BYTES:
        raise TableError(name, "is over 256 MB, the limit for a table.")
    if name.lower().endswith(_WORKBOOKS):
        sheets, delimiter = _sheets(name, content), ""
    else:
        lines, delimiter = _delimited(name, content)
        sheets = iter([lines])
    for lines in sheets:
        rows = {n: cells for n, line in enumerate(lines, 1) if (cells := _trimmed(line))}
        if start := _header_row(rows):
            return _table(name, rows, start, delimiter)
    raise TableError(name, "is not a table: it needs a header row of at least two columns.")


def _header_row(rows: dict[int, tuple[Any, ...]]) -> int | None:
    """A title above it is narrower, or has gaps where the next row has words and then numbers."""
    width = _usual_width(list(rows.values()))
    wide = [n for n, cells in rows.items() if len(cells) >= width and _filled(cells) > 1]
    for this, below, third in zip(wide, wide[1:], wide[2:], strict=False):
        is_sparse = _filled(rows[this][1:]) < _filled(rows[below][1:])
        if not (is_sparse and _has_number(rows[third]) and not _has_number(rows[below])):
            return this
    return wide[0] if wide else None


def _has_number(cells: Sequence[Any]) -> bool:
    return any(re.fullmatch(r"[\d.,% -]*\d[\d.,% ]*", str(cell)) for cell in cells)


def _table(name: str, rows: dict[int, tuple[Any, ...]], start: int, delimiter: str) -> Table:
    header = rows[start]
    body = {n: cells for n, cells in rows.items() if n > start}
    for number, cells in body.items():
        if len(cells) > len(header):
            raise TableError(
                f"{name}, row {number},",
                "has more cells than the header. Title every column, and quote cells with commas.",
            )
    _check_cells(name, len(header) * len(body))
    used = [
        i
        for i, title in enumerate(header)
        if title != "" or any(_filled(c[i : i + 1]) for c in body.values())
    ]
    padded = {n: (*cells, *[""] * len(header)) for n, cells in body.items()}
    kept = {n: tuple(cells[index] for index in used) for n, cells in padded.items()}
    return Table(name, tuple(_text(header[index]) for index in used), kept, delimiter)


def _check_cells(name: str, count: int) -> None:
    if count > _MAX_CELLS:
        raise TableError(
            name,
            f"spans over {_MAX_CELLS:,} cells, the limit. Delete the rows and columns not needed.",
        )


def _sheets(name: str, content: bytes) -> Iterator[list[list[Any]]]:
    import python_calamine

    try:
        if zipfile.is_zipfile(file := io.BytesIO(content)):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            if unpacked > _MAX_UNPACKED_BYTES:
                raise TableError(name, "unpacks to over 2 GB, the limit for a workbook.")
        workbook = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        for title in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
            _check_cells(name, (sheet.total_height + 1) * (sheet.total_width + 1))
            yield sheet.to_python(skip_empty_area=False)
    except (
        python_calamine.CalamineError,
        zipfile.BadZipFile,
        NotImplementedError,
        ValueError,
    ) as error:
        if asked := re.search(r"(\d+) cells requested", str(error)):  # Its own limit is higher.
            _check_cells(name, int(asked[1]))
        raise TableError(
            name, "is not a workbook, or is locked. Save it as xlsx or CSV."
        ) from error


def _delimited(name: str, content: bytes) -> tuple[list[list[str]], str]:
    import charset_normalizer

    _check_cells(name, max(map(content.count, (b"\t", b";", b",", b"\n", b"\r"))))
    text = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise TableError(name, "is not text. Save it as 'CSV UTF-8', or as xlsx.")

    def split(delimiter: str, lines: Any) -> list[list[str]]:
        return list(csv.reader(lines, delimiter=delimiter))

    def fit(delimiter: str) -> int:
        """A header has no decimal commas, so only the true delimiter splits it as it does rows."""
        widths = Counter(map(len, split(delimiter, str(text).splitlines()[:_SAMPLE_LINES])))
        return max((count for width, count in widths.items() if width > 1), default=0)

    try:
        delimiter = max("\t;,", key=fit)
        return split(delimiter, io.StringIO(str(text), newline="")), delimiter
    except csv.Error as error:
        raise TableError(name, f"cannot be read as CSV ({error}). Save it again.") from error


def _trimmed(line: Sequence[Any]) -> tuple[Any, ...]:
    cells = [_clean(cell) if isinstance(cell, str) else cell for cell in line]
    while cells and cells[-1] == "":
        cells.pop()
    return tuple(cells)


def _clean(text: str) -> str:
    text = unicodedata.normalize("NFC", text).strip()
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text


def _filled(cells: Sequence[Any]) -> int:
    return sum(cell != "" for cell in cells)


def _usual_width(rows: Sequence[Sequence[Any]]) -> int:
    """A title above the header is narrower than this."""
    widths = Counter(len(cells) for cells in rows if _filled(cells) > 1)
    return max(widths, key=lambda width: (widths[width], -width), default=0)
