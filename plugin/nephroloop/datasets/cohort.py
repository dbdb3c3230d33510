"""A cohort's slides on disk: those in a folder, or those that a manifest lists."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from nephroloop.datasets.labelled_slides import labelled_slides_in
from nephroloop.datasets.pairing import is_slide_file
from nephroloop.datasets.sources import has_dicom, is_cohort
from nephroloop.errors import InputError, OptionError, TableError
from nephroloop.options.choices import SPECIMENS, UNSET
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.tables.cells import numbers
from nephroloop.tables.id_columns import ids_in
from nephroloop.tables.ids import BIOPSY, PATIENT, column_key, id_key
from nephroloop.tables.reading import read_table
from nephroloop.tables.table import Table

logger = logging.getLogger(__name__)

_STAIN = ("stain", "staining", "stain name", "stain type")
_PLAIN_NUMBER = re.compile(r"-?(?!0\d)(?!\d{15})[\d\s.,']+")


@dataclass(frozen=True)
class SlideFile:
    path: Path
    folder: str = ""
    """For the table: where it is, from the folder or manifest that was given."""
    subfolder: Path = Path()
    """Of the output folder. It keeps apart the results of slides that have one name."""
    patient: str = ""
    biopsy: str = ""
    stain_name: str = ""
    specimen: str = UNSET
    um_per_px: float | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    """The manifest's other columns."""


def find_slides(sources: Sequence[Path], out: Path) -> list[SlideFile]:
    """Each source is a folder, a manifest or a slide. No results in `out` are taken for slides."""
    found: dict[Path, SlideFile] = {}
    for source in sources:
        if not is_cohort(source):
            own = [SlideFile(source, str(source.parent))]
        elif not (own := list(_in_folder(source, out) if source.is_dir() else _listed(source))):
            raise InputError(source, "has no slides. Give a folder of slides, or a manifest.")
        for file in own:
            found.setdefault(_whole(file.path), file)
    namesakes = defaultdict(list)
    for path in found:
        namesakes[path.name.casefold()].append(path)
    for paths in (paths for paths in namesakes.values() if len(paths) > 1):
        root = os.path.commonpath([path.parent for path in paths])
        for path in paths:
            found[path] = replace(found[path], subfolder=path.parent.relative_to(root))
    return list(found.values())


def _whole(path: Path) -> Path:
    """A link to a slide keeps its own name, which its results go by."""
    return path.parent.resolve() / path.name


def _in_folder(root: Path, out: Path) -> Iterator[SlideFile]:
    def refuse(error: OSError) -> None:
        raise InputError(error.filename, f"cannot be read ({error.strerror}). Check its access.")

    title, results = root.resolve().name, out.resolve()
    for place, folders, names in os.walk(root, onerror=refuse):
        folder = Path(place)
        folders[:] = sorted(n for n in folders if n[0] != "." and (folder / n).resolve() != results)
        where = Path(title, folder.relative_to(root))
        if has_dicom(names):
            yield SlideFile(folder, where.parent.as_posix())
        elif folder == root or "scores.json" not in names:
            for name in sorted(filter(is_slide_file, names)):
                yield SlideFile(folder / name, where.as_posix())


def _listed(manifest: Path) -> Iterator[SlideFile]:
    """A slide may have several rows, as it has for training, if they say the same of it."""
    table = read_table(manifest)
    patients, biopsies, stains = (ids_in(table, titles) for titles in (PATIENT, BIOPSY, _STAIN))
    specimens = _specimens(table)
    read = (("image", "slide"), PATIENT, BIOPSY, _STAIN, ("um per px",))
    used = {table.find(*titles) for titles in (*read, *[("specimen",)] * bool(specimens))}
    own: dict[str, dict[int, Any]] = {}
    for column in (column for column in range(len(table.header)) if column not in used):
        title = table.header[column] if column_key(table.header[column]) else "column"
        own[f"{title} {column + 1}" if title in (*own, "column") else title] = _values(
            table, column
        )
    first: dict[Path, tuple[int, tuple[object, ...]]] = {}
    for row, listed in labelled_slides_in(table, manifest.parent).items():
        file = SlideFile(
            listed.image,
            Path(os.path.relpath(listed.image.parent, manifest.parent)).as_posix(),
            patient=patients.get(row, ""),
            biopsy=biopsies.get(row, ""),
            stain_name=stains.get(row, ""),
            specimen=specimens.get(row, UNSET),
            um_per_px=listed.um_per_px,
            metadata={title: values[row] for title, values in own.items()},
        )
        facts = *map(id_key, (file.patient, file.biopsy, file.stain_name)), file.um_per_px
        earlier_row, earlier = first.setdefault(_whole(file.path), (row, facts))
        if earlier != facts:
            raise TableError(
                manifest,
                f"lists {file.path.name} in rows {earlier_row} and {row}, with another patient, "
                "biopsy, stain or pixel size. Correct one of them.",
            )
        yield file


def _specimens(table: Table) -> dict[int, str]:
    """Many labs' column "specimen" holds an id, and then it is one of their own."""
    texts, kinds = ids_in(table, ("specimen",)), {}
    for row, text in texts.items():
        with suppress(OptionError):
            kinds[row] = ScoreOptions(specimen=text).specimen
    choices = ", ".join(SPECIMENS[1:])
    for row in sorted(texts.keys() - kinds.keys()) if kinds else ():
        place = table.cell(row, table.column("specimen"))
        raise TableError(place, f"is {texts[row]!r}. Write one of {choices}, or leave it empty.")
    if texts and not kinds:
        logger.warning(
            "%s: no specimen is one of %s, so they are only copied.", table.name, choices
        )
    return kinds


def _values(table: Table, column: int) -> dict[int, Any]:
    """Numbers are written as ours are, whatever their marks. An id such as 007 stays text."""
    texts = table.texts(column)
    with suppress(TableError):
        own = numbers(table, column)
        if all(_PLAIN_NUMBER.fullmatch(texts[row]) for row in own):
            return texts | {row: int(n) if n.is_integer() else n for row, n in own.items()}
    return texts
