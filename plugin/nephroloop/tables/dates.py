"""A column as dates. One whose day, month and year could be in two orders is refused by name."""

import re
from datetime import date, datetime
from typing import Any

from nephroloop.errors import TableError
from nephroloop.options.choices import AUTO
from nephroloop.tables.cells import filled
from nephroloop.tables.table import Table, as_text

_NUMERIC = re.compile(r"(\d{1,2})([./ -]|\. )(\d{1,2})\2(\d{4}|\d{2})\b")
_ISO = "Write dates as 2020-04-03"


def dates(table: Table, column: int) -> dict[int, date]:
    """03/04/2020 is read only where another cell of the column, such as 25/04/2020, settles it."""
    cells = filled(table, column)
    numeric = {row: found for row, cell in cells.items() if (found := _NUMERIC.match(str(cell)))}
    others = {
        row: _spelled_out(table.cell(row, column), cell)
        for row, cell in cells.items()
        if row not in numeric
    }
    # A spreadsheet of another locale converts the dates whose day could be a month, with the two
    # swapped, and leaves the rest as text.
    is_left_over = all(max(int(found[1]), int(found[3])) > 12 for found in numeric.values())
    if numeric and (is_left_over or all(day.day <= 12 for day in others.values())):
        for row in (row for row, day in others.items() if day.month != day.day <= 12):
            raise TableError(
                table.cell(row, column),
                f"is {others[row]}, where row {min(numeric)} is the text {cells[min(numeric)]!r}. "
                "A spreadsheet converted only some dates, and may have swapped their days and "
                f"months. {_ISO}, from the original.",
            )
    days = others | (_in_one_order(table, column, numeric) if numeric else {})
    return dict(sorted(days.items()))


def _in_one_order(table: Table, column: int, numeric: dict[int, re.Match]) -> dict[int, date]:
    """The one reading in which every cell is a date. Dots mean that the day is first."""
    orders = [table.settings.date_order]
    if orders == [AUTO]:
        has_dots = any("." in found[2] for found in numeric.values())
        orders = ["dmy"] if has_dots else ["dmy", "mdy", "ymd"]
    readings = [{row: _read(found, order) for row, found in numeric.items()} for order in orders]
    valid = [reading for reading in readings if all(reading.values())]
    best = max(reversed(readings), key=lambda reading: sum(map(bool, reading.values())))
    for row, found in numeric.items():
        if len({own[row] for own in valid}) > 1:
            problem = "and the column does not show the order of day, month and year"
        elif not best[row]:
            problem = "which is no date in the order of the column's other dates"
        else:
            continue
        cure = table.settings.cure(_ISO, "date_order")
        raise TableError(table.cell(row, column), f"is {found.string!r}, {problem}. {cure}")
    return {row: day for row, day in best.items() if day}


def _read(found: re.Match, order: str) -> date | None:
    parts = dict(zip(order, found.group(1, 3, 4), strict=True))
    layout = "%d %m %Y" if len(parts["y"]) == 4 else "%d %m %y"
    try:
        return datetime.strptime(f"{parts['d']} {parts['m']} {parts['y']}", layout).date()
    except ValueError:
        return None


def _spelled_out(place: str, cell: Any) -> date:
    """A workbook's date, or text that starts with its year or names its month."""
    from dateutil import parser

    if isinstance(cell, date):
        return cell.date() if isinstance(cell, datetime) else cell
    text = as_text(cell)
    try:
        if not re.match(r"(19|20)\d\d\D|\d{8}\b|.*[a-z]{3}", text, re.IGNORECASE):
            raise ValueError("its year could be anywhere")
        # A part that the cell lacks would be taken from the default, and so would differ.
        (day,) = {
            parser.parse(text, default=datetime(year, n, n), ignoretz=True).date()
            for year, n in ((2000, 1), (2001, 2))
        }
    except (ValueError, ArithmeticError) as error:
        raise TableError(place, f"is {text!r}. Give a whole date, such as 2020-04-03.") from error
    return day
