"""The columns of a manifest that its slides are grouped by, such as the site."""

from collections.abc import Sequence
from pathlib import Path

from nephroloop.errors import OptionError
from nephroloop.tables.ids import is_missing
from nephroloop.tables.reading import read_table

STAIN, NOT_GIVEN = "stain", "not given"


def read_groups(source: Path, names: Sequence[str], slides: int) -> list[dict[str, str]]:
    """For each slide, in order, its value in each column. A stain that is not given is ""."""
    groups: list[dict[str, str]] = [{} for _ in range(slides)]
    table = read_table(source) if names and not source.is_dir() else None
    for name in names:
        is_stain = name.casefold() == STAIN
        if table:
            texts = list(table.texts(table.find(name) if is_stain else table.column(name)).values())
        elif is_stain:
            texts = [""] * slides
        else:
            raise OptionError("--by", f"names {name!r}. Give a manifest with that column.")
        spellings: dict[str, str] = {}
        for own, text in zip(groups, texts, strict=True):
            value = spellings.setdefault(" ".join(text.casefold().split()), text)
            blank = "" if is_stain else NOT_GIVEN
            own[STAIN if is_stain else name] = blank if is_missing(text) else value
    return groups
