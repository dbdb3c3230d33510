"""Save a study's files in a folder on disk, or in an item of the archive."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from nephroloop.cancelling import finishing
from nephroloop.report.study import FIGURES
from nephroloop.saving import save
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


def save_in_folder(folder: Path, files: Mapping[str, bytes]) -> str:
    """Returns the path of the last file, which is the page."""
    page = folder / list(files)[-1]
    # An earlier run may have had more plots, which would pass for this one's.
    for old in page.with_name(page.stem + FIGURES).glob("[0-9][0-9]*-*"):
        if old.suffix in (".svg", ".csv"):
            old.unlink()
    for name, content in files.items():
        save(folder / name, content)
    return str(page)


def save_in_item(
    archive: "Archive", item: "Document", files: Mapping[str, bytes], prefix: str = ""
) -> str:
    """An item has no folders, so the plots go into a zip. Returns the last file's address."""
    content, plain = io.BytesIO(), {name: own for name, own in files.items() if "/" not in name}
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as plots:
        for name in sorted(files.keys() - plain.keys()):
            plots.writestr(name, files[name])
    plain = {f"{Path(list(files)[-1]).stem}{FIGURES}.zip": content.getvalue()} | plain
    with finishing():
        *_, page = (archive.attach(item, prefix + name, own) for name, own in plain.items())
    return archive.page_address(page)
