"""Draw a small synthetic study: slides from two sites, labels, two readers, and clinical data.

Every relation in it is made up, so that each of the papers' analyses has something to find.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from nephroloop.annotations.classes import CORTEX, GLOMERULI, IFTA, SCLEROTIC
from nephroloop.annotations.formats.files import encode_layers
from nephroloop.annotations.geometry import polygons_in
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.errors import InputError
from nephroloop.progress import Progress, silent
from nephroloop.saving import save
from nephroloop.scoring.bands import BANFF_CI_TOPS, band_of
from nephroloop.synthetic.biopsy import DrawnBiopsy, draw_biopsy
from nephroloop.synthetic.look import Look, Stain
from nephroloop.tables.writing import Row, to_csv

PATIENTS, _NORTHERN, _TO_TRAIN_ON = 12, 9, 6
READERS = "A", "B"
WALLS_UM = {"minimal change": 1.2, "membranous": 2.6, "thin basement membrane": 0.3}
_UM_PER_PX, _LENGTH_UM = 1, 1700
_PALER = Stain(*(tuple((3 * c + 255) // 4 for c in own) for own in vars(Stain()).values()))
_BIOPSY_DATE = date(2020, 1, 15)


@dataclass(frozen=True)
class _Patient:
    name: str
    site: str
    diagnosis: str
    biopsy: DrawnBiopsy

    @property
    def ifta_percent(self) -> float:
        area = union_of(self.biopsy.layer(IFTA).objects).area
        return 100 * area / union_of(self.biopsy.layer(CORTEX).of("cortex")).area


def write_cohort(folder: Path, progress: Progress = silent) -> None:
    """docs/papers/README.md lists the files."""
    if folder.is_dir() and any(folder.iterdir()):
        raise InputError(folder, "is not empty, and nothing in it is replaced. Give another --out.")
    random = np.random.default_rng(0)
    tables: dict[str, list[Row]] = {
        name: [] for name in ("slides", "clinical", "egfr", "estimates", "readings")
    }
    for number in range(PATIENTS):
        progress(number / PATIENTS, f"Drawing biopsy {number + 1} of {PATIENTS}")
        patient = _draw_patient(number)
        image = f"slides/{patient.name}.tif"
        patient.biopsy.save(folder / image)
        for reader in READERS:
            path = folder / "slides" / reader / f"{patient.name}.geojson"
            save(path, encode_layers(path.name, _as_outlined(patient.biopsy, random))[path.name])
        tables["slides"].append(
            {"image": image, "labels": f"slides/{patient.name}.json", "patient": patient.name}
            | {"site": patient.site, "split": "train" if number < _TO_TRAIN_ON else "test"}
            | {"diagnosis": patient.diagnosis, "stain": "PAS"}
        )
        clinical, visits = _clinical(patient, random)
        tables["clinical"].append(clinical)
        tables["egfr"] += visits
        tables["estimates"] += _estimates(patient, random)
        tables["readings"] += _readings(patient, random)
    for name, rows in tables.items():
        save(folder / f"{name}.csv", to_csv(rows))


def _draw_patient(number: int) -> _Patient:
    diagnosis, is_north = list(WALLS_UM)[number % 3], number < _NORTHERN
    look = Look(
        stain=Stain() if is_north else _PALER,
        capillary_wall_um=WALLS_UM[diagnosis],
        lesion_share=0.15,
        glomeruli_per_mm2=5.5 + number % 4,  # Far over life, so that a small slide has enough.
    )
    scar = 0.02 + 0.45 * (5 * number % PATIENTS) / PATIENTS
    biopsy = draw_biopsy(
        100 + number,
        cores=1,
        length_um=_LENGTH_UM,
        scar_share=scar,
        um_per_px=_UM_PER_PX,
        look=look,
    )
    return _Patient(f"K{number + 1:02}", "north" if is_north else "south", diagnosis, biopsy)


def _as_outlined(biopsy: DrawnBiopsy, random: np.random.Generator) -> list[Layer]:
    """A reader draws each scar a little too wide or too narrow, and overlooks a few glomeruli."""
    scars = tuple(
        Shape(part, shape.group)
        for shape in biopsy.layer(IFTA).objects
        for part in polygons_in(shape.geometry.buffer(random.normal(0, 25)).simplify(5))
    )
    glomeruli = tuple(shape for shape in biopsy.layer(GLOMERULI).objects if random.random() > 0.08)
    return [Layer(GLOMERULI, glomeruli), Layer(IFTA, scars), biopsy.layer(CORTEX)]


def _clinical(patient: _Patient, random: np.random.Generator) -> tuple[Row, list[Row]]:
    ifta = patient.ifta_percent
    first, slope = 95 - 0.7 * ifta + random.normal(0, 8), -0.15 * ifta + random.normal(-1, 2)
    visits: list[Row] = [
        {"patient": patient.name, "date": _BIOPSY_DATE + timedelta(182 * half_years)}
        | {"eGFR": round(first + slope * half_years / 2 + random.normal(0, 1))}
        for half_years in range(5)
    ]
    years = random.exponential(30 * np.exp(-ifta / 20))
    clinical = {
        "patient": patient.name, "site": patient.site, "biopsy date": _BIOPSY_DATE,
        "age": int(random.integers(25, 75)), "sex": random.choice(["F", "M"]),
        "hypertension": random.choice(["yes", "no"]), "UPCR": round(random.lognormal(0, 0.7), 2),
        "eGFR": visits[0]["eGFR"], "eGFR 1 year": visits[2]["eGFR"],
        "eGFR 2 years": visits[4]["eGFR"], "kidney failure": "yes" if years < 3 else "no",
        "time to event (years)": round(2 + min(years, 3), 1),
        "visual IFTA": _by_eye(ifta, 7, random),
    }  # fmt: skip
    return clinical, visits


def _estimates(patient: _Patient, random: np.random.Generator) -> Iterator[Row]:
    """By eye, as in Ginley et al. 2021."""
    glomeruli = patient.biopsy.layer(GLOMERULI)
    for reader in READERS:
        sclerotic = int(random.binomial(len(glomeruli.of(SCLEROTIC)), 0.9))
        yield {
            "case": patient.name, "rater": reader, "seconds": round(random.lognormal(4.8, 0.4)),
            "IFTA %": _by_eye(patient.ifta_percent, 7, random),
            "nonsclerotic glomeruli": len(glomeruli) - sclerotic - int(random.integers(2)),
            "sclerotic glomeruli": sclerotic,
            "glomerulosclerosis %": round(100 * sclerotic / len(glomeruli), 1),
        }  # fmt: skip


def _readings(patient: _Patient, random: np.random.Generator) -> Iterator[Row]:
    """Without and with the model's outlines, as in Hara et al. 2022."""
    for condition, error, seconds in (("unaided", 10, 320), ("aided", 4, 210)):
        for reader in READERS:
            ifta = _by_eye(patient.ifta_percent, error, random)
            yield {
                "case": patient.name, "rater": reader, "condition": condition,
                "seconds": round(seconds * random.lognormal(0, 0.25)),
                "glomeruli": int(random.binomial(len(patient.biopsy.layer(GLOMERULI)), 0.97)),
                "ci": f"ci{band_of(ifta, *BANFF_CI_TOPS)}",
                "atrophy %": _by_eye(patient.ifta_percent, error, random),
            }  # fmt: skip


def _by_eye(percent: float, error: float, random: np.random.Generator) -> int:
    return 5 * round(float(np.clip(percent + random.normal(0, error), 0, 100)) / 5)
