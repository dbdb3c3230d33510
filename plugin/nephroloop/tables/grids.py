"""The cells of a CSV file, or of each sheet of a workbook, before a header is looked for."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from nephroloop.errors import TableError

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_MAX_CELLS = 25_000_000
_MAX_UNPACKED_BYTES = 2 * 1024**3
_SAMPLE_LINES = 50
_FORMATS = re.compile(rb'numFmtId="(?:9|10)"|formatCode="[^"]*%|hidden="(?:1|true)"')


@dataclass
class Grid:
    cells: list[list[Any]]
    delimiter: str = ""
    hidden_rows: set[int] = field(default_factory=set)
    """By their number, from 1."""
    hidden_columns: set[int] = field(default_factory=set)
    """By their index, from 0."""


class Percent(float):
    """A workbook's number that is shown with a percent sign, in percent."""


def check_size(name: str, cells: int) -> None:
    if cells > _MAX_CELLS:
        raise TableError(
            name,
            f"spans over {_MAX_CELLS:,} cells, the limit. Delete the rows and columns not needed.",
        )


def delimited_grid(name: str, content: bytes) -> Grid:
    import charset_normalizer

    check_size(name, max(map(content.count, (b"\t", b";", b",", b"|", b"\n", b"\r"))))
    text = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise TableError(name, "is not text. Save it as 'CSV UTF-8', or as xlsx.")

    def split(delimiter: str, lines: Any, strict: bool = False) -> list[list[str]]:
        return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict))

    def fit(delimiter: str) -> int:
        """A header has no decimal commas, so only the true delimiter splits it as it does rows."""
        widths = Counter(map(len, split(delimiter, str(text).splitlines()[:_SAMPLE_LINES])))
        return max((count for width, count in widths.items() if width > 1), default=0)

    try:
        delimiter = max("\t;,|", key=fit)
        # Strict, or a quotation mark that is never closed would swallow the rows after it.
        return Grid(split(delimiter, io.StringIO(str(text), newline=""), strict=True), delimiter)
    except csv.Error as error:
        raise TableError(
            name, f"cannot be read as CSV ({error}). Check its quotation marks, and save it again."
        ) from error


def sheet_grids(name: str, content: bytes, wanted: str | None) -> Iterator[tuple[str, Grid]]:
    """The title and cells of the wanted sheet, or else of each visible one."""
    import python_calamine as calamine

    try:
        has_formats = _has_formats(name, content)
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        titles = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
            and (
                sheet.name.strip().casefold() == wanted.strip().casefold()
                if wanted
                else sheet.visible == calamine.SheetVisibleEnum.Visible
            )
        ]
        if wanted and not titles:
            sheets = ", ".join(workbook.sheet_names)
            raise TableError(name, f"has no sheet {wanted!r}. Its sheets are: {sheets}.")
        for title in titles:
            sheet = workbook.get_sheet_by_name(title, load_merged_cells=True)
            check_size(name, (sheet.total_height + 1) * (sheet.total_width + 1))
            grid = Grid(sheet.to_python(skip_empty_area=False))
            if has_formats and grid.cells:
                _apply_formats(grid, content, title)
            for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                for row in grid.cells[top + 1 : bottom + 1]:  # Such as one patient's id.
                    row[left : left + 1] = grid.cells[top][left : left + 1]
            yield title, grid
    except TableError:
        raise
    except Exception as error:  # zipfile, calamine and openpyxl have many kinds between them.
        if asked := re.search(r"(\d+) cells requested", str(error)):  # Its own limit is higher.
            check_size(name, int(asked[1]))
        raise TableError(
            name, "is not a workbook, or is locked. Save it as xlsx or CSV."
        ) from error


def _has_formats(name: str, content: bytes) -> bool:
    """Whether it is an xlsx file with percentages, or with hidden rows or columns."""
    if not zipfile.is_zipfile(file := io.BytesIO(content)):
        return False
    members = zipfile.ZipFile(file)
    if sum(member.file_size for member in members.infolist()) > _MAX_UNPACKED_BYTES:
        raise TableError(name, "unpacks to over 2 GB, the limit for a workbook.")
    parts = (n for n in members.namelist() if n.startswith(("xl/styles", "xl/worksheets/sheet")))
    return any(_FORMATS.search(members.read(part)) for part in parts)


def _apply_formats(grid: Grid, content: bytes, title: str) -> None:
    """A cell typed as 25% holds 0.25. calamine 0.12, the faster reader, gives no formats."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # About features that it would not save.
        sheet = openpyxl.load_workbook(io.BytesIO(content), data_only=True)[title]
    grid.hidden_rows = {number for number, row in sheet.row_dimensions.items() if row.hidden}
    for own in (own for own in sheet.column_dimensions.values() if own.hidden):
        grid.hidden_columns |= set(range((own.min or 1) - 1, own.max or 0))
    for number, row in enumerate(grid.cells, 1):
        for column in (column for column, cell in enumerate(row) if type(cell) in (int, float)):
            if "%" in (style := sheet.cell(number, column + 1).number_format):
                # A quoted or escaped percent sign is only shown, and does not multiply.
                factor = 100 if "%" in re.sub(r'"[^"]*"|\\.', "", style) else 1
                row[column] = Percent(f"{factor * row[column]:.12g}")
