"""Tell a cohort from a slide. It imports little, since Segment asks before it loads its model."""

from collections.abc import Iterable
from pathlib import Path

_MANIFESTS = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")


def is_cohort(path: Path) -> bool:
    """A folder or a manifest. A folder with DICOM files in it is one slide."""
    if path.is_dir():
        return not has_dicom(file.name for file in path.iterdir())
    return path.suffix.lower() in _MANIFESTS


def has_dicom(names: Iterable[str]) -> bool:
    return any(name.lower().endswith(".dcm") and not name.startswith(".") for name in names)
