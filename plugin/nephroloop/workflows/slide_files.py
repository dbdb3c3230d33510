"""Go through many slides on disk, so that a bad one does not stop the others."""

import gc
import hashlib
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from nephroloop.datasets.cohort import SlideFile, find_slides
from nephroloop.errors import InputError, NephroloopError, SlideError
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.saving import prepare_folder
from nephroloop.scoring.cohort import CohortSlide
from nephroloop.slides.fallback_scale import open_with_fallback
from nephroloop.slides.files import open_slide
from nephroloop.slides.stain_names import stain_named
from nephroloop.workflows.folder_store import FolderStore
from nephroloop.workflows.report import REPORT

logger = logging.getLogger(__name__)

Sources = str | Path | Sequence[str | Path]
_MOST_CRASHES = 2  # The first may have been a power cut, or a scheduler's time limit.


class SlideFiles:
    """Opens each slide's store in `out`, at the pixel size that is meant for it."""

    def __init__(self, files: Sequence[SlideFile], out: Path, um_per_px: float | None) -> None:
        """If only some of the slides lack a pixel size, `um_per_px` is meant for those alone."""
        prepare_folder(out)
        self.files, self.out, self._um_per_px = files, out, um_per_px
        self._is_for_all = len(files) == 1 or not any(map(self._takes_fallback, files))
        if self._is_for_all and um_per_px and len(files) > 1:
            logger.warning(
                "No slide lacks a pixel size, so %g µm/px replaces their own.", um_per_px
            )

    def store(self, file: SlideFile) -> FolderStore:
        given = self._um_per_px if self._is_for_all or self._takes_fallback(file) else None
        return FolderStore.open(
            file.path, file.um_per_px or given, self.out, subfolder=file.subfolder
        )

    @contextmanager
    def attempting(self, file: SlideFile) -> Iterator[None]:
        """A damaged slide can crash a native reader, and must not end every run at that slide."""
        key = hashlib.sha256(os.fsencode(file.path.absolute())).hexdigest()[:16]
        note = self.out / f".unfinished-{key}"
        if note.exists() and note.stat().st_size >= _MOST_CRASHES:
            problem = (
                f"ended this command twice, and may be damaged. To try it again, delete {note}."
            )
            raise SlideError(file.path, problem)
        with note.open("ab") as attempts:
            attempts.write(b"x")
        try:
            yield
        finally:
            note.unlink(missing_ok=True)

    def _takes_fallback(self, file: SlideFile) -> bool:
        if self._um_per_px and not file.um_per_px:
            with suppress(SlideError):  # Its own turn will say what is wrong with it.
                slide = open_with_fallback(partial(open_slide, file.path), self._um_per_px)
                return slide.scale.source == "given"
        return False


def find_cohort(sources: Sources, out: Path, tables: Sequence[str]) -> tuple[str, list[SlideFile]]:
    """The cohort's title and slides. `tables` are the names of those that will be written."""
    paths = [Path(own) for own in ([sources] if isinstance(sources, str | Path) else sources)]
    if not paths:
        raise InputError("The cohort", "has no slides. Give a folder of slides, or a manifest.")
    for path in paths:
        if not path.exists():
            raise InputError(path, "does not exist. Check its name and folder.")
        if path.is_file() and path.stem in tables and path.resolve().parent == out.resolve():
            raise InputError(
                path, "would be replaced by a result. Rename it, or give another --out."
            )
    return ", ".join(path.resolve().name for path in paths[:3]), find_slides(paths, out)


def cohort_slide(file: SlideFile) -> CohortSlide:
    return CohortSlide(
        name=file.path.absolute().name,
        patient=file.patient,
        biopsy=file.biopsy,
        stain_name=file.stain_name,
        place={"folder": file.folder},
        metadata=file.metadata,
    )


def options_for(file: SlideFile, options: ScoreOptions) -> ScoreOptions:
    """The manifest's cells go before the options, which are for all the slides."""
    if file.stain_name:
        options = replace(options, stain=stain_named(file.stain_name))
    is_unset = file.specimen == ScoreOptions.specimen
    return options if is_unset else replace(options, specimen=file.specimen)


def is_reported(store: FolderStore, options: ScoreOptions) -> bool:
    """Whether its scores and report are those of its annotations, its scale and these options."""
    scores = store.scores()
    return (
        store.has_current_scores()
        and store.has_current_file(REPORT)
        and scores["um_per_px"] == store.slide.um_per_px
        and options.or_earlier(scores) == ScoreOptions().or_earlier(scores)
    )


@contextmanager
def going_on_past(slide: CohortSlide) -> Iterator[None]:
    """The slide fails with the reason. What would fail every slide, such as a full disk, stops."""
    try:
        yield
    except InputError as error:
        logger.error("%s", error)
        slide.fail(str(error))
    except (NephroloopError, OSError):
        raise
    except Exception as error:
        logger.exception("%s failed, by a fault in nephroloop. Please report this.", slide.name)
        slide.fail(f"A fault in nephroloop: {error!r}")
    finally:
        # A slide leaves cycles that hold its layers and pictures, and the command seldom collects.
        gc.collect(1)
