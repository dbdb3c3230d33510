"""Read a CSV file or a workbook: choose its sheet, and find its header and rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nephroloop.errors import TableError
from nephroloop.saving import as_path
from nephroloop.tables.cells import decimal_mark_of, is_number
from nephroloop.tables.grids import WORKBOOKS, Grid, check_size, delimited_grid, sheet_grids
from nephroloop.tables.ids import column_key, is_id_title, is_missing
from nephroloop.tables.table import ReadSettings, Table, as_text
from nephroloop.tables.writing import FORMULA_STARTS

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_BYTES = 256 * 1024**2
_TOP_ROWS = 50
_INVISIBLE = re.compile("[\u200b-\u200f\u2060\ufeff]")
Rows = dict[int, tuple[Any, ...]]


def read_table(source: "str | Path | DataFrame", settings: ReadSettings | None = None) -> Table:
    if hasattr(source, "to_csv"):
        return parse_table("DataFrame", _as_csv(source), settings)
    if not (path := as_path(source, "The table")).is_file():
        raise TableError(path, "does not exist. Check its name and folder.")
    with path.open("rb") as file:
        return parse_table(str(path), file.read(MAX_BYTES + 1), settings)


def _as_csv(frame: Any) -> bytes:
    """With its index, if that names the rows. Where nothing does, their numbers stand for it."""
    frame = frame.to_frame() if frame.ndim == 1 else frame
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        return frame.to_csv().encode()
    has_ids = any(is_id_title(str(title), column) for column, title in enumerate(frame))
    is_numbered = not has_ids and all(kind.kind in "iuf" for kind in frame.dtypes)
    return frame.reset_index(drop=True).to_csv(index=is_numbered, index_label="id").encode()


def parse_table(name: str, content: bytes, settings: ReadSettings | None = None) -> Table:
    """A workbook's only visible table, or text with commas, semicolons or tabs."""
    settings = settings or ReadSettings()
    if len(content) > MAX_BYTES:
        raise TableError(name, "is over 256 MB, the limit for a table.")
    grids: dict[str | None, Grid] = {}
    if name.lower().endswith(WORKBOOKS):
        grids.update(sheet_grids(name, content, settings.sheet))
    else:
        grids[None] = delimited_grid(name, content)
    sheets = {sheet: rows for sheet, grid in grids.items() if _top(rows := _filled_rows(grid))}
    if not sheets:
        raise TableError(name, "is not a table: it needs a header row of at least two columns.")
    if len(sheets) > 1:
        cure = settings.cure("Hide all but one", "sheet")
        raise TableError(name, f"has tables on the sheets {', '.join(map(repr, sheets))}. {cure}")
    ((sheet, rows),) = sheets.items()
    start = settings.header_row or _header_row(name, rows, settings)
    if start not in rows:
        raise TableError(name, f"has nothing in row {start}, which was given as its header.")
    grid = grids[sheet]
    if hidden := sorted(n for n in grid.hidden_rows & rows.keys() if n > start):
        if settings.hidden_rows == "refuse":
            cure = settings.cure("Show or delete them", "hidden_rows", "read or skip")
            raise TableError(name, f"has hidden or filtered rows, such as row {hidden[0]}. {cure}")
        for number in hidden if settings.hidden_rows == "skip" else ():
            del rows[number]
    used, header, body = _header_and_body(name, rows, start, len(grid.cells[start - 1]))
    mark = decimal_mark_of((c for cells in body.values() for c in cells), grid.delimiter, settings)
    unseen = frozenset(column for column, index in enumerate(used) if index in grid.hidden_columns)
    return Table(name, header, body, mark, sheet, start, settings, unseen)


def _header_row(name: str, rows: Rows, settings: ReadSettings) -> int:
    """The row with the title of an id column, or else the last row of words above the numbers."""
    top, given = _top(rows), set(map(column_key, settings.titles.values())) - {""}
    widths = Counter(len(rows[n]) for n in top)
    width = max(widths, key=lambda own: (widths[own], -own))

    def is_title(row: int, column: int) -> bool:
        """Not a value, such as "donor", that recurs in its column."""
        cell = rows[row][column]
        others = (rows[n] for n in top if rows[n] != rows[row])
        is_named = is_id_title(str(cell), column) or column_key(str(cell)) in given
        return is_named and all(own[column : column + 1] != (cell,) for own in others)

    # A column of remarks may have no title.
    wide = [n for n in top if len(rows[n]) >= width - 1]
    titled = [n for n in wide if any(is_title(n, c) for c in range(len(rows[n])))]
    if titled:  # A line such as "Patient: all" may stand above it.
        return max(titled[:2], key=lambda n: sum(not _is_value(cell) for cell in rows[n]))
    first, *below = (n for n in top if len(rows[n]) >= width)
    has_values = [any(map(is_number, rows[n][1:])) for n in (first, *below[:2])]
    if has_values[1:] == [False, True] and not all(map(_is_value, rows[below[0]][1:])):
        if _filled(rows[first][1:]) < _filled(rows[below[0]][1:]):
            return below[0]
        problem = f"could have its header in row {first} or in row {below[0]}"
    elif all(map(_is_value, rows[first][1:])):
        problem = f"starts with numbers in row {first}, so it may have no header"
    else:
        return first
    cure = settings.cure("Start it with one row of titles", "header_row")
    raise TableError(name, f"{problem}. {cure}")


def _header_and_body(
    name: str, rows: Rows, start: int, width: int
) -> tuple[list[int], tuple[str, ...], Rows]:
    """The columns that are not empty, with their titles and rows. Joined files repeat a header."""
    body = {n: cells for n, cells in rows.items() if n > start and cells != rows[start]}
    for number, cells in body.items():
        if len(cells) > width:
            raise TableError(
                f"{name}, row {number},",
                "has more cells than the header. Title every column, and quote cells with commas.",
            )
    check_size(name, width * len(body))
    padded = {n: (*cells, *[""] * width) for n, cells in ({start: rows[start]} | body).items()}
    used = [i for i in range(width) if any(cells[i] != "" for cells in padded.values())]
    kept = {n: tuple(cells[index] for index in used) for n, cells in padded.items()}
    return used, tuple(" ".join(as_text(title).split()) for title in kept.pop(start)), kept


def _filled_rows(grid: Grid) -> Rows:
    """By their number in the file, without the empty cells at their end."""
    rows = {}
    for number, line in enumerate(grid.cells, 1):
        cells = [_clean(cell) if isinstance(cell, str) else cell for cell in line]
        while cells and cells[-1] == "":
            cells.pop()
        if cells:
            rows[number] = tuple(cells)
    return rows


def _clean(text: str) -> str:
    text = _INVISIBLE.sub("", unicodedata.normalize("NFC", text)).strip()
    if text.startswith('="') and text.endswith('"'):  # How exports keep an id's leading zeros.
        return text[2:-1]
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text


def _top(rows: Rows) -> list[int]:
    """The first rows that could be a header."""
    return list(islice((n for n, cells in rows.items() if _filled(cells) > 1), _TOP_ROWS))


def _is_value(cell: Any) -> bool:
    return is_number(cell) or is_missing(cell)


def _filled(cells: Sequence[Any]) -> int:
    return sum(cell != "" for cell in cells)
