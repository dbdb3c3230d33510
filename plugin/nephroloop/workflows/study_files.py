"""Save a study's files in an item of the archive."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from nephroloop.cancelling import finishing
from nephroloop.report.study import FIGURES
from nephroloop.study.result import StudyResult

if TYPE_CHECKING:
    from nephroloop.archive.client import Archive, Document


@dataclass(frozen=True)
class SavedStudy:
    result: StudyResult
    report: str
    """The page's path or address."""

    def __str__(self) -> str:
        return f"{self.result.in_words()}\nReport: {self.report}"


def save_in_item(
    archive: "Archive", item: "Document", files: Mapping[str, bytes], prefix: str = ""
) -> str:
    """An item has no folders, so plots and tables are zipped. Returns the last file's address."""
    content, plain = io.BytesIO(), {name: own for name, own in files.items() if "/" not in name}
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as plots:
        for name in sorted(files.keys() - plain.keys()):
            plots.writestr(name, files[name])
    plain = {f"{Path(list(files)[-1]).stem}{FIGURES}.zip": content.getvalue()} | plain
    with finishing():
        *_, page = (archive.attach(item, prefix + name, own) for name, own in plain.items())
    return archive.page_address(page)
