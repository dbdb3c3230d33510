"""A column as numbers, or as yes and no. A cell that could be read two ways is refused by name."""

import math
import re
from collections.abc import Iterable
from typing import Any

from nephroloop.errors import TableError
from nephroloop.tables.ids import column_key, is_missing
from nephroloop.tables.table import ReadSettings, Table, as_text

_YES_NO = dict.fromkeys(("yes", "y", "true"), 1.0) | dict.fromkeys(("no", "n", "false"), 0.0)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_CENSORED = re.compile(r"([<>]=?|[≤≥])\s*")
_MISSING_CODE = re.compile(r"-1|-?(9+|88+|77+|99+[78])(\.9+)?")
# Typographic minus signs, and the full-width forms that East Asian keyboards type.
_TO_ASCII = {0x2212: "-", 0x2013: "-"} | {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}


def _bare(text: str) -> str:
    """Without a percent sign, or the spaces and apostrophes that group thousands."""
    text = text.translate(_TO_ASCII).removesuffix("%").strip()
    return re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))", "", text)


def is_number(cell: Any) -> bool:
    return bool(_NUMBER.fullmatch(text := _bare(str(cell))) or _GROUPED.fullmatch(text))


def decimal_mark_of(cells: Iterable[Any], delimiter: str, settings: ReadSettings) -> str:
    """The given one, the one in numbers that can only be read one way, or the delimiter's."""
    if given := {"point": ".", "comma": ","}.get(settings.decimal):
        return given
    texts = {_bare(c) for c in cells if isinstance(c, str) and ("," in c or "." in c)}
    plain = (text for text in texts if _NUMBER.fullmatch(text) and not _GROUPED.fullmatch(text))
    if marks := {mark for text in plain for mark in ".," if mark in text}:
        return marks.pop() if len(marks) == 1 else ""
    return "," if delimiter == ";" and any("," in t and is_number(t) for t in texts) else "."


def filled(table: Table, column: int) -> dict[int, Any]:
    """The cells by row, without those that are empty or hold a code for a missing value."""
    codes = set()
    for title, _, code in (entry.rpartition("=") for entry in table.settings.missing or ()):
        if code.casefold() != "none" and (not title or table.find(title) == column):
            codes.add(_code_key(code))
    cells = {row: own[column] for row, own in table.rows.items()}
    negative = "-" if any(str(cell).endswith("+") for cell in cells.values()) else None  # -, +, ++
    return {
        row: cell
        for row, cell in cells.items()
        if (cell == negative or not is_missing(cell)) and not (codes and _code_key(cell) in codes)
    }


def _code_key(cell: Any) -> str:
    return re.sub(r"[.,]0*$", "", _bare(as_text(cell)).casefold())


def has_numbers(table: Table, column: int) -> bool:
    """Whether any cell starts as a number does, so that the column is not one of categories."""
    texts = (_CENSORED.sub("", _bare(str(cell))) for cell in filled(table, column).values())
    return any(_NUMBER.match(text) for text in texts)


def numbers(table: Table, column: int) -> dict[int, float]:
    """By row, without the missing ones."""
    values, settings = {}, table.settings
    for row, cell in filled(table, column).items():
        text, place = _bare(str(cell)), table.cell(row, column)
        if (sign := _CENSORED.match(text)) and is_number(text := text[sign.end() :]):
            if settings.censored == "missing":
                continue
            if settings.censored != "limit":
                cure = settings.cure("Write a number", "censored", "limit or missing")
                raise TableError(place, f"is {cell!r}, a limit and not a value. {cure}")
        if isinstance(cell, str) and (grouped := _GROUPED.fullmatch(text)):
            is_settled = table.decimal_mark == "," or settings.decimal == "point"
            if grouped[2] or grouped[3] or (is_settled and table.decimal_mark != grouped[1]):
                text = text.replace(grouped[1], "")
            elif table.decimal_mark != grouped[1]:
                cure = settings.cure("Write it with no thousands mark", "decimal")
                raise TableError(
                    place, f"is {cell!r}, which could be thousands or decimals. {cure}"
                )
        if not _NUMBER.fullmatch(text) or abs(value := float(text.replace(",", "."))) > 1e100:
            cure = settings.cure("Write a number, leave it empty", "missing", f'"{cell}"')
            raise TableError(place, f"is {cell!r}. {cure}")
        values[row] = value
    return values


def measurements(
    table: Table, column: int, limits: tuple[float, float] = (-math.inf, math.inf)
) -> dict[int, float]:
    """As `numbers`, but an impossible value, or one like 999 that stands apart, is refused."""
    values, settings = numbers(table, column), table.settings
    codes = {value for value in values.values() if _MISSING_CODE.fullmatch(as_text(value))}
    if "none" in map(column_key, settings.missing or ()):
        codes = set()
    usual = set(values.values()) - codes
    lowest, highest = (min(0, 2 * min(usual)), 2 * max(usual)) if len(usual) > 1 else limits
    for row, value in values.items():
        if not limits[0] <= value <= limits[1]:
            problem, choice = f"outside {limits[0]:g} to {limits[1]:g}", ""
        elif value in codes and not lowest <= value <= max(highest, 0):
            problem, choice = "which looks like a code for a missing value", " (or none, if real)"
        else:
            continue
        cure = settings.cure("Correct it", "missing", f"{as_text(value)}{choice}")
        raise TableError(table.cell(row, column), f"is {as_text(value)}, {problem}. {cure}")
    return values


def yes_or_no(table: Table, column: int) -> dict[int, float]:
    """1 or 0 by row, without the missing ones."""
    values, meanings = {}, _YES_NO | {"1": 1.0, "0": 0.0}
    for row, cell in filled(table, column).items():
        if (value := meanings.get(_code_key(cell))) is None:
            cure = table.settings.cure("Write yes or no, 1 or 0", "missing", f'"{as_text(cell)}"')
            raise TableError(table.cell(row, column), f"is {as_text(cell)!r}. {cure}")
        values[row] = value
    return values


def categories(table: Table, column: int) -> dict[int, str]:
    """By row, in one spelling whatever the case and spacing: the one that comes first."""
    spellings: dict[str, str] = {}
    texts = {row: as_text(cell).casefold() for row, cell in filled(table, column).items()}
    return {row: spellings.setdefault(category_key(text), text) for row, text in texts.items()}


def category_key(text: str) -> str:
    return re.sub(r"[\s_]|(?<=[^\W\d])-(?=\w)", "", _code_key(text).rstrip("."))
