"""Artefacts: how much real tissue is wrongly left out, and how much of a drawn one is found."""

import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import shapely

from benchmarks.data import run_experiments
from benchmarks.scans import BIOPSY
from benchmarks.slides import Case, cases
from nephroloop import Segmenter, open_slide
from nephroloop.annotations.geometry import rasterise, tissue_outline
from nephroloop.annotations.layer import union_of
from nephroloop.segmentation.artefacts import find_artefacts
from nephroloop.slides.box import Box
from nephroloop.slides.scale import Scale
from nephroloop.slides.slide import ArrayPyramid, Slide
from nephroloop.synthetic import artefacts

_UM_PER_PX, _CORE_PX, _GLASS_PX = 2, (1600, 400), 300
_SMALL = "biopsy-stains", "biopsy-photos", "structures"
_ACROSS = shapely.LineString([(900, 100), (1250, 900)])
_PATCH = shapely.Point(1100, 500).buffer(150)
_DRAWN: dict[str, tuple[shapely.Geometry, Callable]] = {
    "fold": (_ACROSS.buffer(25), partial(artefacts.with_fold, um_per_px=_UM_PER_PX)),
    "blood": (_PATCH, partial(artefacts.with_blood, um_per_px=_UM_PER_PX)),
    **{
        f"blur of {um} um": (_ACROSS.buffer(200), partial(artefacts.with_blur, sigma_px=um / 2))
        for um in (3, 6)
    },
    **{
        f"pen, {name}": (_ACROSS.buffer(100), partial(artefacts.with_pen, colour=colour))
        for name, colour in artefacts.PENS.items()
    },
}


def left_out() -> dict[str, float]:
    """The percentage of each set's tissue. The sections and fields have a few real folds."""
    shares = defaultdict(list)
    for case in cases():
        slide = open_slide(case.path, case.um_per_px)
        tissue = tissue_outline(slide)
        share = (union_of(find_artefacts(slide)) & tissue).area / tissue.area
        shares[case.source.split(",")[0]].append(100 * share)
    every = np.concatenate(list(shares.values()))
    means = {f"{source}, mean %": np.mean(own) for source, own in shares.items()}
    return means | {"slides": len(every), "with any": (every > 0).sum(), "worst %": every.max()}


def as_core(case: Case) -> np.ndarray:
    """The middle of a small field, mirrored into a core of 3.2 by 0.8 mm on its own glass."""
    slide = open_slide(case.path, case.um_per_px)
    width, height = slide.extent(_UM_PER_PX)[2:]
    field = slide.read(Box(width // 3, height // 4, width - 1, height * 3 // 4), _UM_PER_PX)
    field = cv2.transform(field, np.diag(242 / np.array(slide.tissue.glass)))
    more = ((0, _CORE_PX[1]), (0, _CORE_PX[0]), (0, 0))
    core = np.pad(field, more, mode="symmetric")[: _CORE_PX[1], : _CORE_PX[0]]
    return np.pad(core, ((_GLASS_PX,) * 2, (_GLASS_PX,) * 2, (0, 0)), constant_values=242)


def as_cores() -> dict[str, float]:
    """Small fields are too small for some rules, so each is also tried as a whole core."""
    shares = {}
    for case in (case for case in cases() if case.source in _SMALL):
        slide = Slide("", ArrayPyramid(as_core(case)), Scale(_UM_PER_PX, "given"))
        if shapes := find_artefacts(slide):
            name = f"{case.path.stem}, {shapes[0].group} %"
            shares[name] = 100 * union_of(shapes).area / np.prod(_CORE_PX)
    return {"with any": len(shares)} | shares


def found() -> dict[str, float]:
    """Of the core's tissue under a drawn artefact, the percentage that is left out."""
    core = shapely.box(_GLASS_PX, _GLASS_PX, *np.add(_CORE_PX, _GLASS_PX))
    shares, errors = defaultdict(list), defaultdict(list)
    for case in (case for case in cases() if case.source == "biopsy-stains"):
        pixels = as_core(case)
        for name, (outline, draw) in _DRAWN.items():
            if (name, case.stain) in (("blood", "PAS"), ("fold", "silver")):
                continue
            drawn = draw(pixels, rasterise([outline], Box(0, 0, *pixels.shape[1::-1])))
            slide = Slide(name, ArrayPyramid(drawn), Scale(_UM_PER_PX, "given"))
            measured = tissue_outline(slide) - union_of(find_artefacts(slide))
            shares[name].append(
                100 - 100 * (measured & core & outline).area / (core & outline).area
            )
            errors[name].append(100 * abs(measured.area / (core - outline).area - 1))
    figures = {f"{name}, found %": np.mean(own) for name, own in shares.items()}
    return figures | {f"{name}, area's worst error %": max(own) for name, own in errors.items()}


def speed() -> dict[str, float]:
    """CPU seconds on the benchmark biopsy, for a default Segment with no scoring."""
    slide, segmenter = open_slide(BIOPSY.build()), Segmenter(device="cpu")
    start = time.process_time()
    segmenter.segment_within(slide, None)
    _ = slide.stain  # Scoring needs it anyway.
    middle = time.process_time()
    find_artefacts(slide)
    seconds = time.process_time() - middle
    return {"artefacts": seconds, "networks": middle - start, "ratio": seconds / (middle - start)}


if __name__ == "__main__":
    run_experiments(
        __doc__, {"left_out": left_out, "as_cores": as_cores, "found": found, "speed": speed}
    )
