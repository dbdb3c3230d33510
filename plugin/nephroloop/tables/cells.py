"""A column as numbers, dates or yes and no. A cell that could be read two ways is named."""

import re
from datetime import date, datetime
from typing import Any

from nephroloop.errors import TableError
from nephroloop.tables.reading import Table

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "–", "."}
_YES_NO = dict.fromkeys(("1", "yes", "y", "true"), 1.0) | dict.fromkeys(
    ("0", "no", "n", "false"), 0.0
)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_NUMERIC_DATE = re.compile(r"(\d{1,2})([./ -])(\d{1,2})\2(\d{2}|\d{4})\b")
_NO_CENTURY = re.compile(r"\d\d(-?)\d\d\1\d\d")


def is_missing(cell: Any) -> bool:
    return isinstance(cell, str) and cell.casefold() in _MISSING


def _bare(text: str) -> str:
    return re.sub(r"[\s%]", "", text).replace("\N{MINUS SIGN}", "-")


def is_numeric(table: Table, column: int) -> bool:
    """Whether most of it is numbers, so that any other cell in it is a mistake."""
    cells = [text for text in table.texts(column).values() if not is_missing(text)]
    matches = [_NUMBER.fullmatch(_bare(text)) or _GROUPED.fullmatch(_bare(text)) for text in cells]
    return 2 * sum(map(bool, matches)) > len(cells)


def numbers(table: Table, column: int) -> dict[int, float]:
    """By row, without the empty cells."""
    values, decimal = {}, None
    for row, cells in table.rows.items():
        if is_missing(cell := cells[column]):
            continue
        text = _bare(str(cell))
        if isinstance(cell, str) and (grouped := _GROUPED.fullmatch(text)):
            decimal = _decimal_mark(table) if decimal is None else decimal
            if grouped[2] or grouped[3] or (decimal and decimal != grouped[1] and decimal == ","):
                text = text.replace(grouped[1], "")
            elif decimal != grouped[1]:
                raise TableError(
                    table.cell(row, column),
                    f"is {cell!r}, which could be thousands or decimals. Write it with no "
                    "thousands mark, and with a point for decimals.",
                )
        if not _NUMBER.fullmatch(text) or abs(value := float(text.replace(",", "."))) > 1e100:
            raise TableError(
                table.cell(row, column), f"is {cell!r}. Give a number, or leave it empty."
            )
        values[row] = value
    return values


def _decimal_mark(table: Table) -> str:
    """The one that the table's other numbers use, or else that its delimiter implies."""
    texts = (_bare(c) for cells in table.rows.values() for c in cells if isinstance(c, str))
    plain = (text for text in texts if _NUMBER.fullmatch(text) and not _GROUPED.fullmatch(text))
    marks = {mark for text in plain for mark in ".," if mark in text}
    if len(marks) == 1:
        return marks.pop()
    has_commas = any(
        "," in cell for cells in table.rows.values() for cell in cells if isinstance(cell, str)
    )
    return "" if marks else "," if table.delimiter == ";" and has_commas else "."


def yes_or_no(table: Table, column: int) -> dict[int, float]:
    texts = {row: text for row, text in table.texts(column).items() if not is_missing(text)}
    for row, text in texts.items():
        if text.casefold() not in _YES_NO:
            raise TableError(table.cell(row, column), f"is {text!r}. Give yes or no, or 1 or 0.")
    return {row: _YES_NO[text.casefold()] for row, text in texts.items()}


def dates(table: Table, column: int) -> dict[int, date]:
    """03/04/2020 is read only where another cell of the column, such as 25/04/2020, settles it."""
    cells = {row: own[column] for row, own in table.rows.items() if not is_missing(own[column])}
    numeric = {
        row: found for row, cell in cells.items() if (found := _NUMERIC_DATE.match(str(cell)))
    }
    for row in (row for row, cell in cells.items() if _NO_CENTURY.fullmatch(str(cell))):
        raise TableError(
            table.cell(row, column),
            f"is {cells[row]!r}, which does not show where its year is. Write dates as 2020-04-03.",
        )
    day_first = any(int(found[1]) > 12 or found[2] == "." for found in numeric.values())
    month_first = any(int(found[3]) > 12 for found in numeric.values())
    for row, found in numeric.items():
        if day_first == month_first and int(found[1]) != int(found[3]):
            raise TableError(
                table.cell(row, column),
                f"is {cells[row]!r}, and the column does not show whether the day or the month "
                "comes first. Write dates as 2020-04-03.",
            )
    return {
        row: _date(table.cell(row, column), cell, day_first and row in numeric)
        for row, cell in cells.items()
    }


def _date(place: str, cell: Any, day_first: bool) -> date:
    from dateutil import parser

    if isinstance(cell, date):
        return cell.date() if isinstance(cell, datetime) else cell
    try:
        # A part that the cell lacks would be taken from the default, and so would differ.
        (day,) = {
            parser.parse(str(cell), dayfirst=day_first, default=datetime(year, n, n)).date()
            for year, n in ((2000, 1), (2001, 2))
        }
    except (ValueError, ArithmeticError) as error:
        raise TableError(place, f"is {cell!r}. Give a whole date, such as 2020-04-03.") from error
    return day
