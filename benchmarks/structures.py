"""Tufts and tubules: the starter on real fields that it never learned from, and the loop."""

import csv
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.data import real_data, run_experiments, write_manifest
from nephroloop import Segmenter, evaluate, open_slide, score, train
from nephroloop.annotations.classes import ATROPHIC, COMPONENTS, CORTEX, TUBULES, is_a
from nephroloop.annotations.layer import Shape, union_of
from nephroloop.datasets.labelled_slides import LabelledSlide
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.synthetic.look import Look

SPECK_UM2 = 50
KINDS = {"proximal": "proximal tubule", "distal": "distal tubule"}


def fields(folder: str) -> list[LabelledSlide]:
    group, scale = KINDS.get(folder, folder), 2 if folder == "tuft" else 1
    images = sorted((real_data() / "structures" / folder).glob("*.jpg"))
    return [LabelledSlide(i, i.with_suffix(".mask.png"), "", "", scale, (group,)) for i in images]


def segmented(segmenter: Segmenter, example: LabelledSlide) -> tuple[tuple[Shape, ...], ...]:
    """What was found, and what is labelled. The masks have stray specks, which are no tubules."""
    slide = example.open()
    labelled = tuple(shape for layer in example.layers(slide, ()) for shape in layer.objects)
    labelled = tuple(s for s in labelled if s.geometry.area * slide.um_per_px**2 >= SPECK_UM2)
    return segmenter.segment(slide)[0].objects, labelled


def best_dice(label: Shape, found: tuple[Shape, ...]) -> float:
    own = label.geometry
    return max(
        (2 * (own & s.geometry).area / (own.area + s.geometry.area) for s in found), default=0
    )


def tufts() -> dict:
    segmenter, shared, total = Segmenter(layers=[COMPONENTS]), 0.0, 0.0
    for found, labelled in (segmented(segmenter, field) for field in fields("tuft")):
        own, truth = union_of(s for s in found if s.group == "tuft"), union_of(labelled)
        shared, total = shared + 2 * (own & truth).area, total + own.area + truth.area
    return {"tuft Dice": shared / total}


def tubules() -> dict:
    """The starter's outlines and kinds, with no Retrain."""
    segmenter, by_stain = Segmenter(layers=[TUBULES]), defaultdict(list)
    distal, proximal = (
        [segmented(segmenter, field) for field in fields(kind)] for kind in ("distal", "proximal")
    )
    for field, (found, labelled) in zip(fields("distal"), distal, strict=True):
        by_stain[field.image.name.partition("_")[0]] += [best_dice(s, found) for s in labelled]
    pairs = [list(map(union_of, pair)) for pair in proximal]
    dices = [dice for own in by_stain.values() for dice in own]
    return {
        f"mean best Dice of {len(dices)} distal tubules": np.mean(dices),
        **{f"of them, {len(own)} in {stain}": np.mean(own) for stain, own in by_stain.items()},
        "proximal area found": sum((a & b).area for a, b in pairs) / sum(b.area for _, b in pairs),
        **kind_figures(distal + proximal),
    }


def kind_figures(results: Sequence[tuple[tuple[Shape, ...], ...]]) -> dict:
    """Each labelled tubule is called what its best match is. Any other class, or none, is wrong."""
    calls = []
    for found, labelled in results:
        for label in labelled:
            best = max(found, key=lambda shape: best_dice(label, (shape,)), default=label)
            calls.append((label.group, best.group if best_dice(label, found) else "missed"))
    by_kind = {kind: [call for truth, call in calls if truth == kind] for kind in KINDS.values()}
    right = sum(truth == call for truth, call in calls)
    interval = stats.binomtest(right, len(calls)).proportion_ci(method="wilson")
    return {
        "tubules": len(calls), "right": right / len(calls), "low": interval.low,
        "high": interval.high,
        **{f"right of {len(own)} {kind}s": own.count(kind) / len(own)
           for kind, own in by_kind.items()},
        "always guessing one": max(map(len, by_kind.values())) / len(calls),
        "called atrophic": sum(is_a(call, ATROPHIC) for _, call in calls) / len(calls),
        "called neither": sum(call not in KINDS.values() for _, call in calls) / len(calls),
    }  # fmt: skip


def atrophy() -> dict:
    """The atrophic share of each graded biopsy's field, in each real stain and on average."""
    segmenter = Segmenter(layers=[CORTEX, TUBULES])
    shares: dict[float, dict[str, float]] = defaultdict(dict)
    with (folder := real_data() / "biopsy-stains").joinpath("cases.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if not row["stain"].startswith("virtual")]
    for row in rows:
        slide = open_slide(folder / row["image"], um_per_px=float(row["um_per_px"]))
        grade = np.mean([float(row[f"grade_{rater}"]) for rater in (1, 2, 3)])
        share = score(slide, segmenter.segment(slide)).atrophic_tubules_percent
        shares[grade][row["stain"]] = np.nan if share is None else share
    return {
        f"grade {grade:.1f}, {stain}": share
        for grade, own in sorted(shares.items())
        for stain, share in (*own.items(), ("mean", np.nanmean(list(own.values()))))
    }


def kinds() -> dict:
    """Train on two of each stain's three fields, and class the labelled tubules of the third."""
    every = [field for folder in KINDS for field in fields(folder)]
    unseen = every[2::3]
    with tempfile.TemporaryDirectory() as folder:
        source = write_manifest([field for field in every if field not in unseen], folder)
        outcome = train(source, Path(folder, "model"), layer=TUBULES, minutes=3)
    segmenter = Segmenter(model=outcome.trained, layers=[TUBULES])
    figures = kind_figures([segmented(segmenter, field) for field in unseen])
    return figures | {"passed the gate": outcome.passed}


def lesions() -> dict:
    """Synthetic: a Retrain of each layer on six reviewed biopsies, scored on three others."""
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(9):
            biopsy = draw_biopsy(
                300 + seed, cores=1, length_um=4000, um_per_px=1, look=Look(lesion_share=0.35)
            )
            layers = [biopsy.layer(name) for name in (COMPONENTS, TUBULES)]
            replace(biopsy, layers=layers).save(Path(folder, "ab"[seed > 5], f"{seed}.tif"))
        for layer in (COMPONENTS, TUBULES):
            model = train(Path(folder, "a"), Path(folder, "model"), layer=layer, minutes=2).model
            result = evaluate(Path(folder, "b"), model=model, layers=[layer])["layers"][layer]
            figures |= {name: own["dice"] for name, own in result["pooled"]["classes"].items()}
    return {name: dice for name, dice in figures.items() if dice is not None and name != "any"}


if __name__ == "__main__":
    run_experiments(
        __doc__, {own.__name__: own for own in (tufts, tubules, atrophy, kinds, lesions)}
    )
