"""Write CSV and xlsx. Users' text is never a formula."""

import csv
import io
import logging
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, Any

from nephroloop.saving import save, spare_name

logger = logging.getLogger(__name__)

Row = Mapping[str, Any]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def to_csv(rows: Sequence[Row], columns: Sequence[str] = ()) -> bytes:
    write_csv(text := io.StringIO(), rows, _titles(rows, columns))
    return text.getvalue().encode("utf-8-sig", errors="replace")


def write_csv(file: IO[str], rows: Iterable[Row], titles: Sequence[str]) -> None:
    """Text that starts as a formula does gets an apostrophe before it."""
    writer = csv.DictWriter(file, titles)
    for row in chain([{title: title for title in titles}], rows):
        writer.writerow({name: _as_text(cell) for name, cell in row.items()})


def to_xlsx(rows: Sequence[Row], columns: Sequence[str] = ()) -> bytes:
    import xlsxwriter

    content = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False, "constant_memory": True}
    with xlsxwriter.Workbook(content, options | {"nan_inf_to_errors": True}) as workbook:
        sheet, bold = workbook.add_worksheet(), workbook.add_format({"bold": True})
        sheet.freeze_panes(1, 1)
        sheet.add_write_handler(str, lambda own, *cell: own.write_string(*cell))
        places = {name: place for place, name in enumerate(_titles(rows, columns))}
        sheet.write_row(0, 0, list(places), bold)
        for number, row in enumerate(rows, 1):  # Most of a tubule's row is empty.
            for name, value in row.items():
                sheet.write(number, places[name], value)
    return content.getvalue()


def save_table(stem: Path, rows: Sequence[Row], columns: Sequence[str] = ()) -> Path:
    """Write `stem`.csv and `stem`.xlsx, and return the first."""
    save(path := stem.with_name(f"{stem.name}.csv"), to_csv(rows, columns))
    save(stem.with_name(f"{stem.name}.xlsx"), to_xlsx(rows, columns))
    return path


def keep_foreign_table(stem: Path, first_columns: Sequence[str], has_workbook: bool = True) -> None:
    """Set the user's own `stem`.csv and .xlsx aside. A CSV of ours starts with those titles."""
    text, workbook = (stem.with_name(stem.name + suffix) for suffix in (".csv", ".xlsx"))
    if text.exists():
        with text.open("rb") as file:
            if file.readline().startswith(to_csv([], first_columns).rstrip()):
                return
    for path in filter(Path.exists, [text, *[workbook] * has_workbook]):
        logger.warning("The earlier %s is kept as %s.", path, path.rename(spare_name(path)).name)


def _titles(rows: Sequence[Row], first: Sequence[str]) -> list[str]:
    return list(dict.fromkeys((*first, *(name for row in rows for name in row))))


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
