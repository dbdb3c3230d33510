"""A table as a workbook of one sheet.

XlsxWriter 3.2 makes the file and its row of titles. It takes 5 µs for a cell, which was a third of
the time of Measure, so the other rows are written here.
"""

import io
import math
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from html import escape
from numbers import Real
from typing import Any

import xlsxwriter
from xlsxwriter.utility import xl_col_to_name, xl_range

_SHEET = "xl/worksheets/sheet1.xml"
_LONGEST_TEXT = 32_767
# What XML cannot hold is written as _x0001_, and so is the start of any text that looks like that.
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def workbook_of(rows: Sequence[Mapping[str, Any]], titles: Sequence[str]) -> bytes:
    """Text stays text, whatever it starts with."""
    content = io.BytesIO()
    with (
        zipfile.ZipFile(_with_titles(titles)) as source,
        zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
    ):
        for name in source.namelist():
            with book.open(name, "w") as part:
                if name == _SHEET and rows and titles:
                    part.writelines(_sheet(source.read(name).decode(), rows, titles))
                else:
                    part.write(source.read(name))
    return content.getvalue()


def _with_titles(titles: Sequence[str]) -> io.BytesIO:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 1)
        for place, title in enumerate(titles):
            sheet.write_string(0, place, title, bold)
    return content


def _sheet(empty: str, rows: Sequence[Mapping[str, Any]], titles: Sequence[str]) -> Iterator[bytes]:
    extent = f'<dimension ref="{xl_range(0, 0, len(rows), len(titles) - 1)}"/>'
    head, end, tail = re.sub("<dimension [^>]*>", extent, empty).partition("</sheetData>")

    @lru_cache(256)
    def columns(names: tuple[str, ...]) -> list[tuple[str, str]]:
        """Only those that the row has, since most of a tubule's row is empty."""
        return [(title, xl_col_to_name(n)) for n, title in enumerate(titles) if title in names]

    yield head.encode()
    for number, row in zip(map(str, range(2, len(rows) + 2)), rows, strict=True):
        cells = [
            f'<c r="{column}{number}"{_cell(value)}</c>'
            for title, column in columns(tuple(row))
            if (value := row[title]) is not None
        ]
        yield f'<row r="{number}">{"".join(cells)}</row>'.encode(errors="replace")
    yield (end + tail).encode()


@lru_cache(2**14, typed=True)  # Rounded figures and statuses repeat.
def _cell(value: Any) -> str:
    """From its type to its end tag."""
    if isinstance(value, bool):
        return f' t="b"><v>{value:d}</v>'
    if isinstance(value, str) or not isinstance(value, (float, int, Real)):
        return _text(str(value))
    return f"><v>{value}</v>" if math.isfinite(value) else ' t="e"><v>#NUM!</v>'


def _text(text: str) -> str:
    text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text[:_LONGEST_TEXT])
    return f' t="inlineStr"><is><t xml:space="preserve">{escape(text, quote=False)}</t></is>'
