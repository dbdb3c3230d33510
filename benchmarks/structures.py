"""Tufts and tubules: the starter on real fields that it never learned from, and the loop."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.data import real_data, run_experiments, write_manifest
from nephroloop import Segmenter, evaluate, train
from nephroloop.annotations.classes import COMPONENTS, TUBULES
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


def starter() -> dict:
    segmenter, shared, total = Segmenter(layers=[COMPONENTS]), 0.0, 0.0
    for found, labelled in (segmented(segmenter, field) for field in fields("tuft")):
        tufts, truth = union_of(s for s in found if s.group == "tuft"), union_of(labelled)
        shared, total = shared + 2 * (tufts & truth).area, total + tufts.area + truth.area
    segmenter, by_stain = Segmenter(layers=[TUBULES]), {}
    for field in fields("distal"):
        found, labelled = segmented(segmenter, field)
        own = by_stain.setdefault(field.image.name.partition("_")[0], [])
        own += [best_dice(label, found) for label in labelled]
    pairs = [list(map(union_of, segmented(segmenter, field))) for field in fields("proximal")]
    dices = [dice for own in by_stain.values() for dice in own]
    return {
        "tuft Dice": shared / total,
        f"mean best Dice of {len(dices)} distal tubules": np.mean(dices),
        **{f"of them, {len(own)} in {stain}": np.mean(own) for stain, own in by_stain.items()},
        "proximal area found": sum((a & b).area for a, b in pairs) / sum(b.area for _, b in pairs),
    }


def kinds() -> dict:
    """Train on two of each stain's three fields, and class the labelled tubules of the third."""
    every = [field for folder in KINDS for field in fields(folder)]
    unseen = every[2::3]
    with tempfile.TemporaryDirectory() as folder:
        source = write_manifest([field for field in every if field not in unseen], folder)
        outcome = train(source, Path(folder, "model"), layer=TUBULES, minutes=3)
    segmenter, calls = Segmenter(model=outcome.trained, layers=[TUBULES]), []
    for found, labelled in (segmented(segmenter, field) for field in unseen):
        for label in labelled:
            best = max(found, key=lambda shape: best_dice(label, (shape,)), default=label)
            calls.append((label.group, best.group if best_dice(label, found) else "missed"))
    right = sum(truth == call for truth, call in calls)
    interval = stats.binomtest(right, len(calls)).proportion_ci(method="wilson")
    commonest = max(sum(truth == kind for truth, _ in calls) for kind in KINDS.values())
    return {
        "tubules": len(calls), "right": right / len(calls), "low": interval.low,
        "high": interval.high, "always guessing one": commonest / len(calls),
        "called neither": sum(call not in KINDS.values() for _, call in calls) / len(calls),
        "passed the gate": outcome.passed,
    }  # fmt: skip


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
    run_experiments(__doc__, {"starter": starter, "kinds": kinds, "lesions": lesions})
