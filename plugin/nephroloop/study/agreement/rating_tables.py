"""Ratings from a table: a wide one with a column for each rater, or a long one with a row."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from nephroloop.errors import TableError
from nephroloop.options.studies import CATEGORY, PERCENT, RatingOptions
from nephroloop.scoring.bands import BANFF_CI_TOPS
from nephroloop.study.agreement.rater_columns import (
    STATISTICS,
    SUMMARY_WORDS,
    check_raters,
    has_digit,
    may_hold_ratings,
    rater_columns,
)
from nephroloop.study.agreement.ratings import MODEL, Ratings
from nephroloop.study.agreement.scales import is_rated_in_numbers, read_on_one_scale
from nephroloop.study.result import Row, source_of
from nephroloop.tables.cells import categories, filled, measurements
from nephroloop.tables.ids import CASE, column_key, id_key, is_id_title
from nephroloop.tables.table import Table, check_titles, words_of

_MODEL_NAMES = (MODEL, "nephroloop", "cnn", "ai")
_LONG_COLUMNS = {
    "rater": ("rater", "reader", "observer", "pathologist", "rater id", "reader id"),
    "value": ("value", "rating", "score", "grade"),
    "measure": ("measure",),
    "condition": ("condition",),
    "seconds": ("seconds", "time s", "time"),
}


def ratings_in(table: Table, options: RatingOptions) -> tuple[list[Ratings], Row]:
    """The ratings of each measure and condition, and what was read."""
    check_titles(table)
    ids = table.texts(case := _case_column(table, options))
    # "Pathologist" may also head one rater's column of a wide table, where cases do not recur.
    has_raters = table.find(*_LONG_COLUMNS["rater"]) is not None
    is_long = has_raters and case is not None and len(set(ids.values())) < 0.75 * len(ids)
    cases = {row: text for row, text in ids.items() if text and not _is_summary(text)}
    if not any(ids.values()):
        cases = {row: f"row {row}" for row in table.rows}
    left_out = [f"row {row}: a summary, not a case" for row in table.rows if row not in cases]
    read = _long if is_long else _wide
    found, columns = read(table.only(cases), cases, case, options)
    found[0].left_out[:0] = left_out
    scales = {own.measure: own.scale or "not stated" for own in found}
    columns = {"case": "the row's number" if case is None else table.header[case]} | columns
    if model := next((own.model for own in found if own.model), None):
        columns[MODEL] = model
    return found, source_of(table, columns, scale=scales if is_long else scales.popitem()[1])


def _case_column(table: Table, options: RatingOptions) -> int | None:
    """The one that is titled so, or else the first, unless that may be a rater's."""
    titled = [column for column, title in enumerate(table.header) if is_id_title(title, column)]
    if "case" in table.settings.titles:
        return table.find("case")
    if (
        titled
    ):  # Where a patient has several biopsies, or a biopsy several slides, it is the finest.
        titled.sort(key=lambda column: column != table.find(*CASE))
        titled = [c for c in titled if column_key(table.header[c]) not in ("no", "nr")] or titled
        return max(titled, key=lambda column: len(set(table.texts(column).values())))
    if options.raters:
        return None if any(table.find(name) == 0 for name in options.raters) else 0
    texts = list(table.texts(0).values())
    digits = [int(text) for text in texts if text.isdecimal() and len(text) < 20]
    counts_up = 2 * len(digits) > len(texts) and all(a < b for a, b in pairwise(digits))
    if table.header[0] and not counts_up and 2 * sum(map(_has_letters, texts)) <= len(texts):
        raise TableError(
            table.name,
            f"starts with the column {table.header[0]!r}, which could name the cases or be a "
            "rater's. Title the cases' column 'case', or name the raters with --raters.",
        )
    return 0


def _has_letters(text: str) -> bool:
    return bool(re.search(r"[^\d.,% ]", text))


def _is_summary(case: str) -> bool:
    """Such as "Grand Total" or "Mean (n = 14)". "SD-12" is a case."""
    words = words_of(re.sub(r"\(.*", "", case))
    is_named = bool({*SUMMARY_WORDS, *STATISTICS, "count"} & set(words))
    return words[:1] == ["total"] or (is_named and not any(map(has_digit, words)))


def _wide(
    table: Table, cases: dict[int, str], case_column: int | None, options: RatingOptions
) -> tuple[list[Ratings], Row]:
    columns = rater_columns(table, case_column, options)
    scale, values = read_on_one_scale(table, columns, options)
    ratings = _ratings("rating", [table.header[column] for column in columns], scale, table)
    ratings.left_out += [
        f"the column {title or column + 1!r}: not a rater"
        for column, title in enumerate(table.header)
        if column not in (*columns, case_column)
    ]
    flags, seen = table.texts(table.find("flags")), {}  # type: ignore[var-annotated]
    for row, case in cases.items():
        rated = [own.get(row) for own in values]
        if rated.count(None) < len(rated) and seen.setdefault(id_key(case), row) != row:
            raise TableError(
                table.cell(row, case_column or 0),
                f"names the case {case!r}, as row {seen[id_key(case)]} does. Give each case one "
                "row or, for a row for each rating, title the raters' column 'rater'.",
            )
        ratings.add(case, rated, flags[row])
    _check_last_row(table.name, ratings)
    check_raters(table.name, ratings, options)
    return [ratings], {"raters": ratings.raters}


def _check_last_row(name: str, ratings: Ratings) -> None:
    """A summary may have any name, in any language. An id usually has a digit."""
    cases = list(ratings.cases)
    if ratings.scale == CATEGORY or len(cases) < 4:
        return
    values, is_id = ratings.values, list(map(has_digit, cases))
    if (count := sum(is_id)) > 2 and count < len(cases) and all(is_id[:count]):
        above = values[:count]
        for case, own in zip(cases[count:], values[count:], strict=True):
            if any(
                np.allclose(own, f(above, axis=0), 0.02, 0.06) for f in (np.sum, np.mean, np.median)
            ):
                raise TableError(name, f"has a row {case!r} that sums up the others. Delete it.")


def _long(
    table: Table, cases: dict[int, str], case_column: int | None, options: RatingOptions
) -> tuple[list[Ratings], Row]:
    roles = {role: table.find(*titles) for role, titles in _LONG_COLUMNS.items()}
    if (name_column := roles["measure"]) is not None and is_rated_in_numbers(table, name_column):
        roles["measure"] = name_column = None
    columns = [
        column
        for column in range(len(table.header))
        if column == roles["value"]
        or (column not in (case_column, *roles.values()) and may_hold_ratings(table, column))
    ]
    if name_column is not None and roles["value"] is not None:
        columns = [roles["value"]]
    if not columns:
        raise TableError(
            table.name, "has a column of raters and none of ratings. Title it 'value'."
        )
    raters, measures, conditions = (
        _names(table, roles[r]) for r in ("rater", "measure", "condition")
    )
    for name in options.raters or ():
        if column_key(name) not in map(column_key, raters.values()):
            raise TableError(table.name, f"has no rater {name!r}. Check --raters.")
    wanted = set(map(column_key, options.raters or raters.values()))
    groups: dict[tuple[int, str], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for column in columns:
        for row in filled(table, column):
            for role, own in (("rater", raters), ("condition", conditions), ("measure", measures)):
                if (index := roles[role]) is not None and row not in own:
                    raise TableError(table.cell(row, index), f"is empty. Give each row its {role}.")
            if column_key(raters[row]) in wanted:
                measure = measures.get(row, table.header[column])
                groups[column, measure][conditions.get(row, "")].append(row)
    seconds = {} if roles["seconds"] is None else measurements(table, roles["seconds"], (0, 1e6))
    flags, found = table.texts(table.find("flags")), []
    for (column, measure), rows_of in groups.items():
        own_rows = table.only([row for rows in rows_of.values() for row in rows])
        scale, (values,) = read_on_one_scale(own_rows, [column], options)
        scale = PERCENT if scale is None and "%" in measure else scale
        for condition, rows in rows_of.items():
            ratings = _ratings(measure, list(dict.fromkeys(raters[r] for r in rows)), scale, table)
            ratings.condition = condition
            for row in (row for row in rows if row in seconds):
                ratings.seconds_by_rater.setdefault(raters[row], []).append(seconds[row])
            by_case: dict[str, dict[str, int]] = defaultdict(dict)
            for row in rows:
                if (first := by_case[id_key(cases[row])].setdefault(raters[row], row)) != row:
                    raise TableError(
                        table.cell(row, column),
                        f"is a second rating of {cases[row]} by {raters[row]}, after row {first}. "
                        "Keep one, or tell them apart in a column 'condition'.",
                    )
            for row_of in by_case.values():
                row = min(row_of.values())
                rated = [values.get(row_of.get(name, 0)) for name in ratings.raters]
                ratings.add(cases[row], rated, flags[row])
            found.append(ratings)
    if not found:
        raise TableError(table.name, "has no ratings. Fill in its column of values.")
    used = {role: table.header[column] for role, column in roles.items() if column is not None}
    return found, used | {"value": [table.header[column] for column in columns]}


def _names(table: Table, column: int | None) -> dict[int, str]:
    """Each as it is first spelled."""
    if column is None:
        return {}
    texts, first = table.texts(column), {}  # type: ignore[var-annotated]
    return {
        row: first.setdefault(key, texts[row]) for row, key in categories(table, column).items()
    }


def _ratings(measure: str, raters: Sequence[str], scale: str | None, table: Table) -> Ratings:
    given = table.settings.titles.get(MODEL)
    names = _MODEL_NAMES if given is None else (column_key(given),)
    models = [name for name in raters if column_key(re.sub(r"[(%].*", "", name)) in names]
    if len(models) > 1:
        raise TableError(
            table.name,
            f"has several raters that could be the model: {', '.join(models)}. Give --columns "
            "model=NAME.",
        )
    bands = BANFF_CI_TOPS if scale == PERCENT else ()
    return Ratings(measure, list(raters), scale, models[0] if models else None, bands)
