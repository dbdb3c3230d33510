"""Read a table's ratings on one scale: percentages, grades, counts, measurements or categories."""

import difflib
import math
import re
from collections.abc import Sequence
from dataclasses import replace

from nephroloop.errors import TableError
from nephroloop.options.choices import AUTO
from nephroloop.options.studies import CATEGORY, COUNT, GRADE, PERCENT, RatingOptions
from nephroloop.tables.cells import categories, category_key, filled, is_number, measurements
from nephroloop.tables.grids import Percent
from nephroloop.tables.table import Table

_NAMED_GRADE = re.compile(r"(grade|[a-z]{1,3})[ _-]?(\d)", re.IGNORECASE)
_LIMITS = {PERCENT: (0, 100), GRADE: (0, 100), COUNT: (0, math.inf)}
_HIGHEST_USUAL_GRADE = 4


def is_rated_in_numbers(table: Table, column: int) -> bool:
    """Whether most of it is numbers or grades such as ci2, so that any other cell is a mistake."""
    cells = [str(cell) for cell in filled(table, column).values()]
    return 2 * sum(bool(is_number(c) or _NAMED_GRADE.fullmatch(c)) for c in cells) > len(cells)


def read_on_one_scale(
    table: Table, columns: Sequence[int], options: RatingOptions
) -> tuple[str | None, list[dict]]:
    """The scale, or None if the table does not show it, and each column's ratings by row."""
    if options.categories:
        return GRADE, [_ranks(table, column, options.categories) for column in columns]
    is_numeric = any(is_rated_in_numbers(table, column) for column in columns)
    if options.scale == CATEGORY or (options.scale == AUTO and not is_numeric):
        return CATEGORY, _in_one_spelling(table, columns, is_stated=options.scale == CATEGORY)
    table, has_named_grades = _without_grade_names(table, columns)
    scale = None if options.scale == AUTO else options.scale
    scale = scale or (PERCENT if any(_shows_percent(table, c) for c in columns) else None)
    scale = scale or (GRADE if has_named_grades else None)
    limits = _LIMITS.get(scale or "", (-math.inf, math.inf))
    values = [measurements(table, column, limits) for column in columns]
    used = {value for own in values for value in own.values()}
    if not scale and all(v.is_integer() and 0 <= v <= _HIGHEST_USUAL_GRADE for v in used):
        scale = GRADE
    if scale == PERCENT and max(used, default=0) <= 1 and not used <= {0, 1}:
        raise TableError(
            table.name,
            "has no percentage over 1, so they may be fractions. Multiply them by 100, or give "
            "--scale measurement.",
        )
    for column, own in zip(columns, values, strict=True):
        for row in (row for row, value in own.items() if scale == GRADE and value % 0.5):
            raise TableError(
                table.cell(row, column),
                f"is {own[row]:g}, no whole or half grade. Correct it, or give another --scale.",
            )
    return scale, values


def _in_one_spelling(table: Table, columns: Sequence[int], is_stated: bool) -> list[dict]:
    """A misspelled category would count as a disagreement."""
    spellings: dict[str, str] = {}
    values = [
        {row: spellings.setdefault(category_key(text), text) for row, text in own.items()}
        for own in (categories(table, column) for column in columns)
    ]
    for column, own in (
        () if is_stated or len(spellings) > 100 else zip(columns, values, strict=True)
    ):
        theirs = {text for other in values if other is not own for text in other.values()}
        for row, text in own.items():
            if text not in theirs and (alike := difflib.get_close_matches(text, theirs, 1, 0.75)):
                raise TableError(
                    table.cell(row, column),
                    f"is {text!r}, where others write {alike[0]!r}. Correct it or, if they differ, "
                    "give --scale category.",
                )
    return values


def _shows_percent(table: Table, column: int) -> bool:
    cells = filled(table, column).values()
    return bool(re.search("%|percent", table.header[column], re.IGNORECASE)) or any(
        isinstance(cell, Percent) or str(cell).endswith("%") for cell in cells
    )


def _without_grade_names(table: Table, columns: Sequence[int]) -> tuple[Table, bool]:
    """The table with 2 for each "ci2" or "ci 2", and whether it had any."""
    rows, first = {row: list(cells) for row, cells in table.rows.items()}, ""
    for column in columns:
        for row, cell in filled(table, column).items():
            if found := _NAMED_GRADE.fullmatch(str(cell)):
                if found[1].casefold() != (first := first or found[1].casefold()):
                    raise TableError(
                        table.cell(row, column),
                        f"is {cell!r}, where other ratings are grades of {first!r}. Correct it, or "
                        "give --scale category.",
                    )
                rows[row][column] = found[2]
    return replace(table, rows={row: tuple(cells) for row, cells in rows.items()}), bool(first)


def _ranks(table: Table, column: int, order: Sequence[str]) -> dict[int, float]:
    ranks, texts = (
        {category_key(n): float(i) for i, n in enumerate(order)},
        categories(table, column),
    )
    for row in (row for row, text in texts.items() if category_key(text) not in ranks):
        raise TableError(
            table.cell(row, column), f"is {texts[row]!r}. Correct it, or add it to --categories."
        )
    return {row: ranks[category_key(text)] for row, text in texts.items()}
