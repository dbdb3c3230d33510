"""Write CSV and xlsx. Users' text is never a formula."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from nephroloop.saving import save

Row = Mapping[str, Any]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def columns_of(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def to_csv(rows: Sequence[Row], columns: Sequence[str] = ()) -> bytes:
    """Text that starts as a formula does gets an apostrophe before it."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{c}" if isinstance(c, str) and c.startswith(FORMULA_STARTS) else c for c in line]
        for line in _lines(rows, columns)
    )
    return text.getvalue().encode("utf-8-sig", errors="replace")


def to_xlsx(rows: Sequence[Row], columns: Sequence[str] = ()) -> bytes:
    import xlsxwriter

    content = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False, "constant_memory": True}
    with xlsxwriter.Workbook(content, options | {"nan_inf_to_errors": True}) as workbook:
        sheet, bold = workbook.add_worksheet(), workbook.add_format({"bold": True})
        sheet.freeze_panes(1, 1)
        sheet.add_write_handler(str, lambda own, *cell: own.write_string(*cell))
        for number, line in enumerate(_lines(rows, columns)):
            sheet.write_row(number, 0, line, None if number else bold)
    return content.getvalue()


def save_table(stem: Path, rows: Sequence[Row], columns: Sequence[str] = ()) -> Path:
    """Write `stem`.csv and `stem`.xlsx, and return the first."""
    save(stem.with_name(f"{stem.name}.xlsx"), to_xlsx(rows, columns))
    save(path := stem.with_name(f"{stem.name}.csv"), to_csv(rows, columns))
    return path


def _lines(rows: Sequence[Row], columns: Sequence[str]) -> list[list[Any]]:
    names = list(dict.fromkeys((*columns, *columns_of(rows))))
    return [names, *([row.get(name) for name in names] for row in rows)]
