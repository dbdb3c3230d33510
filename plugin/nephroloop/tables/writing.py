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
    writer, places = csv.writer(file), {title: place for place, title in enumerate(titles)}
    for row in chain([{title: title for title in titles}], rows):
        line = [""] * len(titles)
        for title, cell in row.items():
            is_formula = isinstance(cell, str) and cell.startswith(FORMULA_STARTS)
            line[places[title]] = f"'{cell}" if is_formula else cell
        writer.writerow(line)


def to_xlsx(rows: Sequence[Row], columns: Sequence[str] = ()) -> bytes:
    from nephroloop.tables.workbook import workbook_of

    return workbook_of(rows, _titles(rows, columns))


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
    return list(dict.fromkeys(chain(first, *rows)))
