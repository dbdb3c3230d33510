"""Interstitial nuclei and collagen: against exact synthetic counts, and on the graded biopsies."""

import csv
from collections.abc import Iterator
from functools import cache

import numpy as np

from benchmarks.data import real_data, run_experiments
from nephroloop import Segmenter, open_slide, score
from nephroloop.annotations.classes import CORTEX, GLOMERULI, INFLAMMATION, TUBULES
from nephroloop.annotations.geometry import tissue_outline
from nephroloop.annotations.layer import Layer
from nephroloop.segmentation.interstitium import Tubulointerstitium
from nephroloop.slides.stain_names import stain_named
from nephroloop.study.agreement.icc import absolute_icc
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.synthetic.look import STAIN_COLOURS, Look, any_look

_ONE_FIELD = "he", "virtual-pas", "virtual-trichrome", "virtual-silver"
_NEIGHBOURS = "he", "pas", "trichrome", "silver"


def synthetic() -> dict[str, float]:
    """The count's error in percent, in exact outlines and in the starter's."""
    figures, segmenter = {}, Segmenter(layers=[GLOMERULI, CORTEX, TUBULES])
    for seed, stain in enumerate(STAIN_COLOURS):
        remixed = any_look(np.random.default_rng(seed), stain).stain
        for name, look, um_per_px in (
            (stain, Look(STAIN_COLOURS[stain]), 0.5),
            (f"{stain} remixed, 1 um/px", Look(remixed), 1),
        ):
            biopsy = draw_biopsy(
                seed, cores=1, length_um=1500, scar_share=0.3, um_per_px=um_per_px, look=look
            )
            slide = biopsy.slide.with_stain(stain)
            outlines = {name: biopsy.layers}
            if um_per_px < 1:
                outlines[f"{name}, the starter's outlines"] = segmenter.segment(slide)
            for title, layers in outlines.items():
                count = _count(Tubulointerstitium(slide, tissue_outline(slide), layers))
                figures[title] = 100 * (count / len(biopsy.interstitial_nuclei) - 1)
    return figures


def _count(tissue: Tubulointerstitium) -> int:
    return sum(map(len, tissue.interstitial_nuclei()))


def _cases() -> Iterator[tuple[str, float]]:
    """Each biopsy's name and mean grade."""
    with (real_data() / "biopsy-stains/cases.csv").open() as file:
        for row in (row for row in csv.DictReader(file) if row["stain"] == "he"):
            yield row["patient"], np.mean([float(row[f"grade_{n}"]) for n in (1, 2, 3)])


@cache
def _segmenter() -> Segmenter:
    return Segmenter(layers=[INFLAMMATION])


@cache
def _field(case: str, stain: str) -> tuple[Tubulointerstitium, list[Layer]]:
    """All of its tissue is taken for cortex, which it is."""
    slide = open_slide(real_data() / f"biopsy-stains/{case}-{stain}.jpg", 0.59)
    slide = slide.with_stain(stain_named(stain))
    layers = _segmenter().segment(slide)
    return Tubulointerstitium(slide, tissue_outline(slide), layers), layers


def stains() -> dict[str, float]:
    """Silver is counted here, though Segment gives no figure in it."""

    def per_mm2(case: str, stain: str) -> float:
        tissue, _ = _field(case, stain)
        return _count(tissue) / (tissue.area.area * tissue.slide.um_per_px**2 / 1e6)

    figures = {}
    for title, names in (("one field", _ONE_FIELD), ("neighbouring sections", _NEIGHBOURS)):
        table = np.array([[per_mm2(case, stain) for stain in names] for case, _ in _cases()])
        figures[f"ICC, {title}"] = absolute_icc(table)
        figures[f"ICC, {title}, without silver"] = absolute_icc(table[:, :-1])
    return figures | {f"H&E per mm2, grade {g:.1f}": per_mm2(case, "he") for case, g in _cases()}


def collagen() -> dict[str, float]:
    """In all the field's tissue, and as Segment gives it, in the starter's cortex."""
    figures = {}
    for case, grade in sorted(_cases(), key=lambda own: own[1]):
        tissue, layers = _field(case, "trichrome")
        scores = score(tissue.slide, layers)
        figures[f"grade {grade:.1f}, % of the tissue"] = 100 * (tissue.collagen_share() or np.nan)
        figures[f"grade {grade:.1f}, % of the cortex"] = scores.collagen_percent or np.nan
        figures[f"grade {grade:.1f}, IFTA %"] = (
            np.nan if (own := scores.ifta_percent) is None else own
        )
    return figures


if __name__ == "__main__":
    run_experiments(__doc__, {"synthetic": synthetic, "stains": stains, "collagen": collagen})
