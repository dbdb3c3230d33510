"""The starter's IFTA, cortex and tissue on graded needle biopsies, by stain, with default options.

Each biopsy has one field in H&E, that field restained by a network in three stains ("virtual"),
and those three stains on neighbouring sections. The grade is of the whole biopsy.
"""

import argparse
import csv
import json
import logging
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from PIL import Image
from scipy.stats import spearmanr

from benchmarks.data import ROOT, real_data
from nephroloop import Segmenter, open_slide, score
from nephroloop.annotations.classes import CORTEX, IFTA
from nephroloop.annotations.geometry import tissue_outline
from nephroloop.annotations.layer import Layer, union_of
from nephroloop.options.choices import STARTER
from nephroloop.study.agreement.icc import intraclass

REAL = "he", "pas", "silver", "trichrome"
RESTAINED = "he", "virtual-pas", "virtual-silver", "virtual-trichrome"
MUCH_SCARRED_FROM = 2
"""Of the pathologists' mean grade, which runs from 0 to 4."""
LEAST_CORTEX_SHARE = 0.9


@dataclass(frozen=True)
class Field:
    patient: str
    stain: str
    grade: float
    ifta_percents: list[float]
    """At each quarter turn, from the outlines. NaN where there is no cortex."""
    float_ifta_percent: float
    is_withheld: bool
    """The scores call IFTA not assessable."""
    cortex_share: float
    """Of the tissue. Every field is cortex."""
    tissue_ratio: float
    """The tissue found, over the field less its outlined glass. NaN if no glass is outlined."""


def measure_fields(model: str = STARTER) -> list[Field]:
    int8, exact = (
        Segmenter(model=model, device=device, layers=[CORTEX, IFTA])
        for device in ("cpu", "cpu-float")
    )
    with (real_data() / "biopsy-stains" / "cases.csv").open() as file:
        return [_measure(row, int8, exact) for row in csv.DictReader(file)]


def _measure(row: dict[str, str], int8: Segmenter, exact: Segmenter) -> Field:
    with tempfile.TemporaryDirectory() as folder:
        picture, slides = Image.open(real_data() / "biopsy-stains" / row["image"]), []
        for turns in range(4):
            picture.rotate(90 * turns, expand=True).save(path := Path(folder, f"{turns}.tif"))
            slides.append(open_slide(path, float(row["um_per_px"])))
        runs = [*((slide, int8) for slide in slides), (slides[0], exact)]
        found = [segmenter.segment(slide) for slide, segmenter in runs]
        scores = score(slides[0], found[0])
        tissue_px2 = tissue_outline(slides[0]).area
    *percents, unrounded = (_ifta_percent(*layers) for layers in found)
    return Field(
        row["patient"],
        row["stain"],
        float(np.mean([float(row[f"grade_{rater}"]) for rater in (1, 2, 3)])),
        percents,
        unrounded,
        scores.ifta_percent is None,
        (scores.cortex_mm2 or 0) * 1e6 / (tissue_px2 * float(row["um_per_px"]) ** 2),
        tissue_px2 / (picture.width * picture.height) / (1 - _glass_share(row)),
    )


def _ifta_percent(zones: Layer, ifta: Layer) -> float:
    return 100 * union_of(ifta.objects).area / (union_of(zones.of("cortex")).area or np.nan)


def _glass_share(row: dict[str, str]) -> float:
    outlines = json.loads((ROOT / "benchmarks" / "glass.json").read_bytes())
    name = f"{row['patient']}-{'he' if row['stain'] in RESTAINED else row['stain']}"
    corners = (
        [[float(n) for n in p.split(",")] for p in o.split()] for o in outlines.get(name, ())
    )
    return sum(shapely.Polygon(own).area for own in corners) / 100**2 or np.nan


def figures(fields: list[Field]) -> dict[str, float]:
    """Of any fields, such as those of one stain."""
    percents = np.array([field.ifta_percents for field in fields])
    grades = np.array([field.grade for field in fields])
    first, is_scarred = percents[:, 0], grades >= MUCH_SCARRED_FROM
    ratios = np.array([field.tissue_ratio for field in fields])
    return {
        "Fields": len(fields),
        "  IFTA withheld as not assessable": sum(field.is_withheld for field in fields),
        "IFTA against the grade, Spearman": spearmanr(first, grades).statistic,
        "IFTA %, median of the little-scarred": np.median(first[~is_scarred]),
        "IFTA %, median of the much-scarred": np.median(first[is_scarred]),
        "Worst change under a turn, points": np.ptp(percents, axis=1).max(),
        "Worst change from int8 to float": abs(
            first - [f.float_ifta_percent for f in fields]
        ).max(),
        "Fields with glass": np.isfinite(ratios).sum(),
        "  tissue area within 10%": (abs(ratios - 1) <= 0.1).sum(),
        "Fields that are at least 90% cortex": sum(
            field.cortex_share >= LEAST_CORTEX_SHARE for field in fields
        ),
    }


def icc_between(stains: tuple[str, ...], fields: list[Field]) -> float:
    """ICC(2,1), which is absolute agreement, with the stains as raters."""
    percents = {(field.patient, field.stain): field.ifta_percents[0] for field in fields}
    patients = sorted({field.patient for field in fields})
    table = np.array([[percents[patient, stain] for stain in stains] for patient in patients])
    return intraclass(table)["icc2_1"]["icc"] or np.nan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=STARTER)
    logging.getLogger("nephroloop").setLevel(logging.ERROR)
    fields = measure_fields(parser.parse_args().model)
    stains = (*REAL, *RESTAINED[1:])
    columns = [figures([field for field in fields if field.stain == stain]) for stain in stains]
    print(f"{'':38}", *(f"{stain.replace('irtual', ''):>11}" for stain in stains))
    for patient, grade in sorted({(f.patient, f.grade) for f in fields}, key=lambda pair: pair[1]):
        own = {field.stain: field.ifta_percents[0] for field in fields if field.patient == patient}
        title = f"IFTA %, {patient} (grade {grade:.1f})"
        print(f"{title:38}", *(f"{own[stain]:11.1f}" for stain in stains))
    for title in columns[0]:
        print(f"{title:38}", *(f"{column[title]:11.3g}" for column in columns))
    correlation = np.mean([own["IFTA against the grade, Spearman"] for own in columns[: len(REAL)]])
    print(f"Spearman, mean of the four real stains: {correlation:.2f}")
    print(f"ICC, one field in four stains: {icc_between(RESTAINED, fields):.2f}")
    print(f"ICC, neighbouring sections in four real stains: {icc_between(REAL, fields):.2f}")


if __name__ == "__main__":
    main()
