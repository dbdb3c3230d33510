"""The docs' pages, and their examples."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples():
    """Each one's language and code."""
    return [
        pair for page in PAGES for pair in re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.S)
    ]
