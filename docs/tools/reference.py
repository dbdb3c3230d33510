"""Write the manual's generated pages. `make specs` runs this."""

from pathlib import Path

from docs.tools.option_pages import commands_page, tasks_page
from docs.tools.python_page import python_page

_FOLDER = Path(__file__).parents[1] / "reference"
PAGES = {
    _FOLDER / "commands.md": commands_page,
    _FOLDER / "tasks.md": tasks_page,
    _FOLDER / "python.md": python_page,
}

if __name__ == "__main__":
    for path, write in PAGES.items():
        path.write_text(write())
