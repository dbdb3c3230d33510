"""How much Retrain learns from a script's corrections, on real tissue.

It starts from a model that has seen only the PAS sections, corrects H&E training fields square by
square, and scores H&E fields of other slides. Each Retrain is the task's own quick one.
"""

import argparse
import json
import logging
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from shapely import affinity

from benchmarks.corrector import Case, at_random, by_queue, correct
from benchmarks.data import OUT, labelled_slides, real_data, write_manifest
from nephroloop import Segmenter, evaluate, load_model, train
from nephroloop.annotations.classes import GLOMERULI, GLOMERULUS, classes_of
from nephroloop.datasets.labelled_slides import LabelledSlide
from nephroloop.models.model import Model
from nephroloop.options.training import RetrainOptions, TrainOptions
from nephroloop.training.checkpoint import FileCheckpointStore
from nephroloop.training.trainer import TrainingResult, improve

ROUND = 50
FOLDS = (
    ("HE_I_1_S_1", "HE_I_2_S_5"),
    ("HE_I_1_S_4", "HE_I_2_S_4"),
    ("HE_I_2_S_1", "HE_I_2_S_2", "HE_I_2_S_3"),
)
PAS_ONLY = OUT / "pas-only.nlmodel"


def dice(model: Model, chosen: Sequence[LabelledSlide], group: str = "any") -> float:
    with tempfile.TemporaryDirectory() as folder:
        result = evaluate(write_manifest(chosen, folder), model=model)
    return result["layers"][GLOMERULI]["pooled"]["classes"][group]["dice"]


def pas_only_model() -> Model:
    if not PAS_ONLY.exists():
        sections = [
            replace(e, split="validation") if e.image.stem == "aaa6a05cc" else e
            for e in labelled_slides("train", "sections")
        ]
        with tempfile.TemporaryDirectory() as folder:
            train(
                write_manifest(sections, folder),
                PAS_ONLY,
                architecture="unet-lite",
                minutes=6,
                threads=1,
            )
    return load_model(PAS_ONLY)


class Lab:
    """A folder of H&E fields, and its current model."""

    def __init__(self, seed: int, unseen: Sequence[str] = ()) -> None:
        """It is scored on the training slides that are `unseen` or, with none, on the test ones."""
        self.seed, self.random = seed, np.random.default_rng(seed)
        self.model = pas_only_model()
        fields = labelled_slides("train", "fields", "HE")
        self.cases = [Case.of(field) for field in fields if field.patient not in unseen]
        self.others = [field for field in fields if field.patient in unseen]
        self.others = self.others or labelled_slides("test", "fields", "HE")

    def segment(self) -> None:
        segmenter = Segmenter(model=self.model)
        for case in self.cases:
            case.segment(segmenter)

    def retrain(self, examples: list | None = None) -> TrainingResult:
        settings = TrainOptions(minutes=RetrainOptions().duration, seed=self.seed)
        deadline = time.monotonic() + 60 * settings.minutes
        examples = examples or [example for case in self.cases for example in case.examples()]
        outcome = improve(
            self.model,
            {GLOMERULI: examples},
            "lab",
            settings,
            deadline,
            FileCheckpointStore(OUT / "lab"),
        )
        self.model = outcome.model
        return outcome

    def play_round(self, order: Callable, corrections: int) -> dict:
        self.segment()
        made, squares = correct(order(self.cases, self.random), corrections)
        passed = self.retrain().passed if made else None  # None: nothing was left to correct.
        score = dice(self.model, self.others)
        return {"corrections": made, "squares": squares, "passed": passed, "dice": score}


def rounds(seed: int) -> dict:
    """Five rounds in random order, and what is left of the accuracy on PAS."""
    lab = Lab(seed)
    played = [lab.play_round(at_random, ROUND) for _ in range(5)]
    return {
        "rounds": played,
        "pas": dice(lab.model, labelled_slides("test", "sections"), GLOMERULUS),
    }


def folds(seed: int) -> dict:
    """A round in random order, and half of one by the queue, scored on a third of the slides."""
    at_first = Lab(seed, unseen := FOLDS[seed % 3])
    return {
        "before": dice(at_first.model, at_first.others),
        "random": at_first.play_round(at_random, ROUND),
        "queue": Lab(seed, unseen).play_round(by_queue, ROUND // 2),
    }


def wrong(seed: int) -> dict:
    """Outlines moved off their glomeruli, on every slide but the one that is held out."""
    lab = Lab(seed)
    held_out = ("HE_I_2_S_2", "HE_I_1_S_4", "HE_I_2_S_5")[seed % 3]
    for case in (case for case in lab.cases if case.patient != held_out):
        shift = 150 / case.slide.um_per_px
        case.labels = tuple(
            replace(s, geometry=affinity.translate(s.geometry, shift)) for s in case.labels
        )
    lab.segment()
    correct(at_random(lab.cases, lab.random), 2 * ROUND)
    examples = [example for case in lab.cases for example in case.examples()]
    outcome = lab.retrain([replace(m, for_validation=m.patient == held_out) for m in examples])
    return {"passed": outcome.passed, "message": outcome.message}


def new_source(seed: int) -> dict:
    """One minute from the starter on two thirds of the capsule fields, scored on the rest."""
    images = sorted((real_data() / "structures/capsule").glob("*.jpg"))
    fields = [
        LabelledSlide(i, i.with_suffix(".mask.png"), "", "", 2, classes_of(GLOMERULI)[:2])
        for i in images
    ]
    unseen = fields[seed % 3 :: 3]
    with tempfile.TemporaryDirectory() as folder:
        source = write_manifest([field for field in fields if field not in unseen], folder)
        outcome = train(source, Path(folder, "model"), parent="starter", minutes=1, seed=seed)
    before, after = (dice(model, unseen) for model in (load_model(), outcome.model))
    return {"passed": outcome.passed, "before": before, "after": after}


EXPERIMENTS = {"rounds": rounds, "folds": folds, "wrong": wrong, "new-source": new_source}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="*", default=EXPERIMENTS, help=", ".join(EXPERIMENTS))
    parser.add_argument("--seeds", type=int, nargs="+", default=(0, 1, 2))
    options = parser.parse_args()
    logging.getLogger("nephroloop").setLevel(logging.ERROR)
    start = pas_only_model()
    before = dice(start, labelled_slides("test", "fields", "HE"))
    pas = dice(start, labelled_slides("test", "sections"), GLOMERULUS)
    print(f"PAS-only model: Dice {before:.3f} on H&E fields, {pas:.3f} on PAS sections", flush=True)
    for name in options.experiments:
        results = []
        for seed in options.seeds:
            results.append(EXPERIMENTS[name](seed))
            print(f"{name}, seed {seed}: {json.dumps(results[-1])}", flush=True)
        if name == "rounds":
            means = np.mean([[played["dice"] for played in r["rounds"]] for r in results], axis=0)
            lost = pas - statistics.fmean(result["pas"] for result in results)
            removed = (means[0] - before) / (1 - before)
            print(
                f"Mean Dice by round {means.round(3)}. Error removed by the first: {removed:.0%}."
            )
            print(f"Dice lost on PAS: {lost:+.3f}.", flush=True)


if __name__ == "__main__":
    main()
