"""How much work Retrain saves on real tissue, starting from the shipped starter.

A script signs off biopsies in turn and retrains as the task does. Each model is scored on patients
that the script never opened. No weights are kept.
"""

import argparse
import json
import logging
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from shapely import affinity

from benchmarks.corrector import Case, at_random, by_queue, correct
from benchmarks.data import OUT, labelled_slides, real_data, write_manifest
from nephroloop import Segmenter, evaluate, load_model, train
from nephroloop.annotations.classes import CORTEX, GLOMERULI, GLOMERULUS, IFTA, classes_of
from nephroloop.annotations.corrections.truth import truth_of
from nephroloop.annotations.geometry import polygons_in
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.datasets.labelled_slides import LabelledSlide, find_labelled_slides
from nephroloop.evaluation.corrections import corrections_needed
from nephroloop.models.model import Model
from nephroloop.options.training import RetrainOptions, TrainOptions
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.training.checkpoint import FileCheckpointStore
from nephroloop.training.example import TrainingExample
from nephroloop.training.trainer import TrainingResult, improve

RETRAIN_AFTER = 4, 7, 10
"""Biopsies signed off."""
QUEUE_CORRECTIONS, RANDOM_CORRECTIONS = 16, 24
STANDARD_UM = 50


def dice(model: Model, chosen: Sequence[LabelledSlide], group: str = "any") -> float:
    with tempfile.TemporaryDirectory() as folder:
        result = evaluate(write_manifest(chosen, folder), model=model, layers=[GLOMERULI])
    return result["layers"][GLOMERULI]["pooled"]["classes"][group]["dice"]


def corrections(model: Model, chosen: Sequence[LabelledSlide]) -> int:
    segmenter, count = Segmenter(model=model, layers=[GLOMERULI]), 0
    for labelled in chosen:
        slide = labelled.open()
        truth = labelled.truth(slide, GLOMERULI, labelled.layers(slide, ()))
        found, card = segmenter.segment(slide)[0].objects, segmenter.cards[0]
        count += len(corrections_needed(found, truth, card, slide.um_per_px)) if truth else 0
    return count


@cache
def pas_dice(model: Model) -> float:
    return dice(model, labelled_slides("test", "sections"), GLOMERULUS)


def retrain(
    model: Model, layer: str, examples: Sequence[TrainingExample], seed: int
) -> TrainingResult:
    """The task's own quick one."""
    settings = TrainOptions(minutes=RetrainOptions().duration, seed=seed)
    deadline, checkpoints = (
        time.monotonic() + 60 * settings.minutes,
        FileCheckpointStore(OUT / "lab"),
    )
    return improve(model, {layer: examples}, "lab", settings, deadline, checkpoints)


class Lab:
    """A folder of the patients that the script works on, the unseen others, and the model."""

    def __init__(self, slides: Sequence[LabelledSlide], patients: int, seed: int) -> None:
        self.seed, self.random, self.model = seed, np.random.default_rng(seed), starter()
        self.patients = self.random.permutation(sorted({s.patient for s in slides}))[:patients]
        self.cases = [Case.of(slide) for slide in slides if slide.patient in self.patients]
        self.unseen = [slide for slide in slides if slide.patient not in self.patients]

    def segment(self, cases: Sequence[Case]) -> None:
        segmenter = Segmenter(model=self.model, layers=[GLOMERULI])
        for case in cases:
            case.segment(segmenter)

    def retrain(self) -> dict:
        examples, start = [e for case in self.cases for e in case.examples()], time.monotonic()
        outcome = retrain(self.model, GLOMERULI, examples, self.seed)
        self.model, seconds = outcome.model, round(time.monotonic() - start)
        return {"promoted": outcome.passed, "seconds": seconds, "verdict": outcome.message}

    def scores(self) -> dict:
        model, unseen = self.model, self.unseen
        return {"corrections": corrections(model, unseen), "dice": dice(model, unseen)}


starter = cache(load_model)


def photos() -> list[LabelledSlide]:
    return find_labelled_slides(real_data() / "biopsy-photos/manifest.csv")


def fields() -> list[LabelledSlide]:
    return labelled_slides("test", "fields")


def sign_off(slides: Sequence[LabelledSlide], retrain_after: Sequence[int], seed: int) -> dict:
    lab, made = Lab(slides, max(retrain_after), seed), []
    rounds = [lab.scores() | {"pas": pas_dice(lab.model)}]
    for signed, patient in enumerate(lab.patients, 1):
        lab.segment(own := [case for case in lab.cases if case.patient == patient])
        made.append(sum(case.sign_off() for case in own))
        if signed in retrain_after:
            rounds.append(lab.retrain() | lab.scores() | {"pas": pas_dice(lab.model)})
    return {"corrections_made": made, "rounds": rounds}


def summary(draws: Sequence[dict]) -> str:
    rounds = [draw["rounds"] for draw in draws]
    retrains = [own for draw in rounds for own in draw[1:]]
    first, last = (sum(draw[at]["corrections"] for draw in rounds) for at in (0, -1))
    before, after = (statistics.fmean(draw[at]["dice"] for draw in rounds) for at in (0, -1))
    unseen, pas = (
        max((np.maximum.accumulate(own := [r[key] for r in draw]) - own).max() for draw in rounds)
        for key in ("dice", "pas")
    )
    return (
        f"Corrections on unseen patients: {last / first:.0%} of the starter's. Dice {before:.3f} "
        f"to {after:.3f}. Promoted {sum(r['promoted'] for r in retrains)} of {len(retrains)}, in "
        f"at most {max(r['seconds'] for r in retrains)} s. Most Dice lost against the best "
        f"earlier model: {unseen:.3f} on unseen patients, {pas:.3f} on the PAS sections."
    )


def queue(seed: int) -> dict:
    """Two thirds as many corrections in the queue's order should teach as much as random ones."""

    def play(order: Callable, wanted: int) -> dict:
        lab = Lab(photos(), 16, seed)
        lab.segment(lab.cases)
        made, squares = correct(order(lab.cases, lab.random), wanted)
        return {"made": made, "squares": squares} | lab.retrain() | lab.scores()

    return {
        "queue": play(by_queue, QUEUE_CORRECTIONS),
        "random": play(at_random, RANDOM_CORRECTIONS),
    }


def ifta(seed: int) -> dict:
    """Synthetic: three biopsies are painted to a standard, and three more are measured by it."""
    widening_um, examples = STANDARD_UM * (-1) ** seed, []
    for index in range(6):
        biopsy = draw_biopsy(100 + 6 * seed + index, length_um=4000, scar_share=0.3, um_per_px=2)
        cortex = biopsy.layer(CORTEX)
        painted = union_of(biopsy.layer(IFTA).objects).buffer(widening_um / 2)
        parts = polygons_in(painted & union_of(cortex.of("cortex")))
        truth = truth_of(Layer(IFTA, tuple(Shape(part, "ifta") for part in parts)), biopsy.slide)
        assert truth
        examples.append(TrainingExample(biopsy.slide, (truth,), str(index), layers=[cortex]))

    def points_off(model: Model, example: TrainingExample) -> float:
        (found,) = Segmenter(model=model, layers=[IFTA]).segment(
            example.slide, current=example.layers
        )
        excess = union_of(found.objects).area - union_of(example.truths[0].objects).area
        return round(100 * excess / union_of(example.layers[0].of("cortex")).area, 1)

    outcome = retrain(starter(), IFTA, examples[:3], seed)
    before, after = ([points_off(m, e) for e in examples[3:]] for m in (starter(), outcome.model))
    return {"widened_um": widening_um, "verdict": outcome.message, "before": before, "after": after}


def wrong(seed: int) -> dict:
    """Outlines are moved off their glomeruli, on every slide but those that are held out."""
    lab = Lab(photos(), 16, seed)
    held_out = lab.patients[:5]
    for case in (case for case in lab.cases if case.patient not in held_out):
        shift = 150 / case.slide.um_per_px
        moved = (replace(s, geometry=affinity.translate(s.geometry, shift)) for s in case.labels)
        case.labels = tuple(moved)
    lab.segment(lab.cases)
    for case in lab.cases:
        case.sign_off()
    examples = [example for case in lab.cases for example in case.examples()]
    examples = [replace(e, for_validation=e.patient in held_out) for e in examples]
    outcome = retrain(lab.model, GLOMERULI, examples, seed)
    return {"promoted": outcome.passed, "verdict": outcome.message}


def new_source(seed: int) -> dict:
    """One minute on eight capsule fields, where the starter is already good, scored on the rest."""
    images = sorted((real_data() / "structures/capsule").glob("*.jpg"))
    slides = [
        LabelledSlide(i, i.with_suffix(".mask.png"), "", "", 2, classes_of(GLOMERULI)[:2])
        for i in images
    ]
    unseen = slides[seed % 3 :: 3]
    with tempfile.TemporaryDirectory() as folder:
        source = write_manifest([slide for slide in slides if slide not in unseen], folder)
        outcome = train(source, Path(folder, "model"), parent="starter", minutes=1, seed=seed)
    before, after = (dice(model, unseen) for model in (starter(), outcome.model))
    return {"promoted": outcome.passed, "before": before, "after": after}


EXPERIMENTS: dict[str, Callable[[int], dict]] = {
    "photos": lambda seed: sign_off(photos(), RETRAIN_AFTER, seed),
    "fields": lambda seed: sign_off(fields(), [len({s.patient for s in fields()}) - 1], seed),
    "queue": queue,
    "ifta": ifta,
    "wrong": wrong,
    "new-source": new_source,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="*", default=EXPERIMENTS, help=", ".join(EXPERIMENTS))
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=range(10), help="One for each draw."
    )
    options = parser.parse_args()
    logging.getLogger("nephroloop").setLevel(logging.ERROR)
    for name in options.experiments:
        draws = []
        for seed in options.seeds:
            draws.append(EXPERIMENTS[name](seed))
            print(f"{name}, draw {seed}: {json.dumps(draws[-1])}", flush=True)
        if "rounds" in draws[0]:
            print(summary(draws), flush=True)


if __name__ == "__main__":
    main()
