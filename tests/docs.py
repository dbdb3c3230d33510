"""The docs' pages, and their examples."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAPERS = sorted(ROOT.glob("docs/papers/*.md"))
PAGES = [ROOT / "README.md", *sorted(set(ROOT.glob("docs/**/*.md")) - set(PAPERS))]
NEEDS_DOCKER = " --image nephroloop:latest"


def lines_of(code):
    """The words of each command."""
    lines = code.replace("\\\n", "").replace(NEEDS_DOCKER, "").splitlines()
    return [shlex.split(line, comments=True) for line in lines]


def examples(pages=PAGES):
    """Each one's language and code. Plain text and the docstrings' examples are only shown."""
    blocks = (re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.S) for page in pages)
    return [block for own in blocks for block in own if block[0] not in ("text", "pycon")]
