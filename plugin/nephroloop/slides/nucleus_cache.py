"""A slide's nuclei, found once and block by block. Outlines change, and its nuclei do not."""

import io
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from weakref import WeakKeyDictionary
from zipfile import BadZipFile

import numpy as np

from nephroloop.progress import Progress, silent
from nephroloop.slides.box import Box
from nephroloop.slides.nuclei import UM_PER_PX, NucleusFinder
from nephroloop.slides.slide import Slide
from nephroloop.slides.tissue import Tissue

BLOCK_PX = 512
# Raise it when NucleusFinder's results change, so that stored nuclei are found anew.
_METHOD = 1

_Blocks = dict[Box, np.ndarray]
_FOUND: WeakKeyDictionary[Tissue, dict[str, _Blocks]] = WeakKeyDictionary()


def nuclei_in(
    slide: Slide, blocks: Sequence[Box], threads: int = 1, progress: Progress = silent
) -> list[np.ndarray]:
    """For each block, uint16 centres (count, 2), as x and y from its corner."""
    found = _found(slide)
    if missing := [block for block in blocks if block not in found]:
        finder = NucleusFinder.of(slide)
        with ThreadPoolExecutor(threads) as pool:
            for done, centres in enumerate(pool.map(partial(_on_tissue, finder), missing)):
                found[missing[done]] = centres.astype(np.uint16)
                progress(done / len(missing), "Counting nuclei")
    return [found[block] for block in blocks]


def _on_tissue(finder: NucleusFinder, block: Box) -> np.ndarray:
    """Nearly half of the blocks along a needle core is glass."""
    if (own := finder.slide.tissue.part_of(block, UM_PER_PX)).is_empty:
        return np.empty((0, 2), int)
    return finder.find(own) + np.subtract(own[:2], block[:2])


def blocks_found(slide: Slide) -> int:
    return len(_found(slide))


def dump_nuclei(slide: Slide) -> bytes:
    """Those that have been found, as a file for `load_nuclei`."""
    found, file = _found(slide), io.BytesIO()
    np.savez_compressed(
        file,
        made_from=_made_from(slide),
        blocks=[(*block, len(centres)) for block, centres in found.items()],
        centres=np.concatenate([np.empty((0, 2), np.uint16), *found.values()]),
    )
    return file.getvalue()


def load_nuclei(slide: Slide, content: bytes) -> int:
    """Take in a stored file, and count its blocks: none, if it is damaged or no longer fits."""
    stored: _Blocks = {}
    with suppress(BadZipFile, EOFError, KeyError, ValueError, zlib.error):
        file = np.load(io.BytesIO(content))
        if file["made_from"] == _made_from(slide):
            rows = file["blocks"].reshape(-1, 5)
            centres = np.split(file["centres"], np.cumsum(rows[:, 4]))
            stored = dict(zip((Box(*row[:4]) for row in rows.tolist()), centres, strict=False))
    _found(slide).update(stored)
    return len(stored)


def _found(slide: Slide) -> _Blocks:
    return _FOUND.setdefault(slide.tissue, {}).setdefault(slide.stain, {})


def _made_from(slide: Slide) -> str:
    return f"{_METHOD} {slide.fingerprint} {slide.um_per_px} {slide.stain}"
