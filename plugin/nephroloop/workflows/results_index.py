"""Which folder of an output folder has a slide's results, by the slide's fingerprint.

The index is a hidden folder with a small file for each slide. It may be deleted: it is made from
the results whenever they are those of several slides.
"""

import json
import os
from pathlib import Path
from typing import Any

from nephroloop.annotations.formats.elements import MALFORMED
from nephroloop.saving import prepare_folder

SCORES = "scores.json"


class ResultsIndex:
    def __init__(self, out: Path) -> None:
        self._out, self._path = out, out / ".index"

    def find(self, fingerprint: str) -> Path | None:
        """Where that slide's scores were saved last."""
        if not self._path.exists():
            return self._scan().get(fingerprint)
        if not (entry := self._path / fingerprint).exists():
            return None
        folder = self._out / os.fsdecode(entry.read_bytes())
        return folder if scores_in(folder).get("fingerprint") == fingerprint else None

    def record(self, fingerprint: str, folder: Path) -> None:
        folders = {fingerprint: folder}
        if not self._path.exists():
            if folders == (found := self._scan()):
                return
            folders = found | folders
            prepare_folder(self._path)
        for own, place in folders.items():
            (self._path / own).write_bytes(os.fsencode(place.relative_to(self._out)))

    def _scan(self) -> dict[str, Path]:
        files = sorted(self._out.glob(f"*/{SCORES}"), key=lambda file: file.stat().st_mtime)
        found = {str(scores_in(file.parent).get("fingerprint", "")): file.parent for file in files}
        return {fingerprint: own for fingerprint, own in found.items() if fingerprint.isalnum()}


def scores_in(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / SCORES).read_bytes()))
    except (OSError, *MALFORMED):
        return {}
