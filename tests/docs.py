"""The docs' pages, and their examples."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples():
    """Each one's language and code. A diagram is no example."""
    blocks = (re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.S) for page in PAGES)
    return [block for own in blocks for block in own if block[0] != "mermaid"]
