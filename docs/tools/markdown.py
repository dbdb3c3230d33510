"""Pieces of Markdown for the generated pages."""

import re
from collections.abc import Iterable, Sequence

_FLAG_OR_CODE = re.compile(r"(`[^`]*`)|(?<![\w-])(--[a-z][\w-]*)")


def prose(text: str) -> str:
    """A help text or a docstring's paragraph, on one line and with its flags set as code."""
    return _FLAG_OR_CODE.sub(lambda found: found[1] or f"`{found[2]}`", " ".join(text.split()))


def table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (titles, *rows)]
    return "\n".join([lines[0], "|---" * len(titles) + "|", *lines[1:]])


def code(language: str, text: str) -> str:
    return f"```{language}\n{text}\n```"


def page(title: str, *blocks: str) -> str:
    note = "<!-- make specs writes this page from the code's help texts and docstrings. -->"
    return "\n\n".join([f"# {title}", note, *blocks]) + "\n"
