"""Which columns of a table hold raters. One that may not is refused, and `--raters` settles it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from nephroloop.errors import TableError
from nephroloop.options.choices import AUTO
from nephroloop.options.studies import CATEGORY, RatingOptions
from nephroloop.study.agreement.ratings import Ratings
from nephroloop.study.agreement.scales import is_rated_in_numbers
from nephroloop.tables.cells import filled, numbers
from nephroloop.tables.ids import column_key, is_id_title
from nephroloop.tables.table import Table, words_of

SUMMARY_WORDS = frozenset(
    ("mean", "means", "average", "avg", "median", "total", "totals", "subtotal", "sum", "std",
     "stdev", "stddev", "deviation", "variance", "range", "minimum", "maximum", "overall")
)  # fmt: skip
_OTHER_WORDS = frozenset(
    ("remark", "remarks", "comment", "comments", "note", "notes", "flags", "status", "date", "diff",
     "difference", "consensus")
)  # fmt: skip
_ROLES = ("dr", "prof", "md", "rater", "reader", "observer", "pathologist", "resident", "fellow")
_ABOUT_THE_CASE = ("age", "sex", "gender", "stain", "site", "diagnosis", "block", "year", "egfr")
# These may also be a person's name or initials.
STATISTICS: dict[str, Callable] = {
    "sd": lambda values: [np.std(values), np.std(values, ddof=1)],
    "min": np.min,
    "max": np.max,
}
_CURE = "Name the raters' columns with --raters."


def rater_columns(table: Table, case_column: int | None, options: RatingOptions) -> list[int]:
    if options.raters:
        return list(dict.fromkeys(table.column(name) for name in options.raters))
    columns = [
        c for c in range(len(table.header)) if c != case_column and may_hold_ratings(table, c)
    ]
    numeric = [column for column in columns if is_rated_in_numbers(table, column)]
    columns = [c for c in columns if not (c in numeric and _is_statistic(table, c, numeric))]
    if len(numeric) > 1:  # Words beside numbers, under no title, are remarks.
        columns = [column for column in columns if column in numeric or table.header[column]]
    titles = Counter(table.header[column] for column in columns)
    for column in columns:
        if not (title := table.header[column]) or titles[title] > 1:
            raise TableError(table.name, f"has a rater's column titled {title!r}. Name each once.")
        if column in table.hidden_columns:
            raise TableError(table.name, f"has a hidden column {title!r}. {_CURE}")
        if numeric and column not in numeric and options.scale == AUTO and not options.categories:
            raise TableError(
                table.name, f"has words in the column {title!r}, and numbers in others. {_CURE}"
            )
    return columns


def may_hold_ratings(table: Table, column: int) -> bool:
    """Not if it is empty, or titled as an id, a summary, a remark or a fact about the case."""
    title = table.header[column]
    is_row_number = column == 0 and column_key(title) in ("", "unnamed0", "index")
    return bool(filled(table, column)) and not (
        is_row_number
        or is_id_title(title, column)
        or (SUMMARY_WORDS | _OTHER_WORDS) & set(words_of(title))
        or any(table.titled(name) == column for name in _ABOUT_THE_CASE)
    )


def _is_statistic(table: Table, column: int, numeric: Sequence[int]) -> bool:
    """Whether a column such as "SD" holds that statistic, of the others or of those before it."""
    if (statistic := STATISTICS.get(column_key(table.header[column]))) is None:
        return False
    others = [c for c in numeric if column_key(table.header[c]) not in STATISTICS]
    figures, rated = numbers(table, column), [numbers(table, other) for other in others]
    for count in range(2, len(rated) + 1):
        fits = [
            np.isclose(statistic(own), figure, 0.03, 0.1).any()
            for row, figure in figures.items()
            if len(own := [values[row] for values in rated[:count] if row in values]) > 1
        ]
        if sum(fits) > 0.8 * len(fits):
            return True
    return False


def check_raters(name: str, ratings: Ratings, options: RatingOptions) -> None:
    """Refuse a column that is unlike the others, since it may hold something else than ratings."""
    if len(ratings.cases) < 3 or len(ratings.raters) < 2:
        return
    if not options.raters:
        _check_titles(name, ratings)
    values = ratings.values
    if ratings.scale != CATEGORY and not (options.raters and options.scale != AUTO):
        _check_units(name, ratings.raters, values)
    for index in () if options.raters else range(len(ratings.raters)):
        if problem := _unlike_a_rater(ratings, values, index):
            title = ratings.raters[index]
            raise TableError(name, f"has a column {title!r} that {problem}. {_CURE}")


def _check_titles(name: str, ratings: Ratings) -> None:
    people = [ratings.raters[index] for index in ratings.people]
    if len(ratings.raters) > len(ratings.cases) and not any(map(has_digit, ratings.cases)):
        raise TableError(
            name,
            "may have a row for each rater and a column for each case. Swap its rows and columns, "
            "or name the raters' columns with --raters.",
        )
    words = Counter(
        word for title in people for word in set(re.findall(r"[^\W\d_]{2,}", title.casefold()))
    )
    for word in (w for w, count in words.items() if 1 < count < len(people) and w not in _ROLES):
        alike = " and ".join(repr(title) for title in people if word in title.casefold())
        raise TableError(name, f"has {alike}, so it may hold several measures or readings. {_CURE}")


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _check_units(name: str, raters: Sequence[str], values: np.ndarray) -> None:
    tops = {rater: top for rater, top in zip(raters, abs(values).max(0), strict=True) if top}
    if tops and max(tops.values()) > 10 * min(tops.values()):
        low, high = min(tops, key=tops.__getitem__), max(tops, key=tops.__getitem__)
        raise TableError(
            name,
            f"has values up to {tops[low]:g} for {low!r} and up to {tops[high]:g} for {high!r}, so "
            "they may not be on one scale. Write all in one unit, or leave a column out with "
            "--raters. If both are right, give --raters and --scale.",
        )


def _unlike_a_rater(ratings: Ratings, values: np.ndarray, index: int) -> str:
    own, others = values[:, index], np.delete(values, index, 1)
    if ratings.scale == CATEGORY:
        return "" if set(own) & set(others.ravel()) else "shares no category with the others"
    if others.shape[1] < 2 or index not in ratings.people:
        return ""
    for rest in (others, values[:, [i for i in ratings.people if i != index]]):
        if len(set(np.ptp(rest, axis=1).round(6))) > 3 and abs(rest.mean(1) - own).max() < 0.051:
            return "is the mean of the others"
    with np.errstate(all="ignore"):
        correlations = np.nan_to_num(np.corrcoef(np.column_stack([own, others]).T))
    np.fill_diagonal(correlations, 0)
    if len(own) >= 8 and correlations[1:, 1:].max() > 0.8 and correlations[0].max() < 0.5:
        return "is unrelated to the others, which agree, so it may not hold ratings"
    return ""
