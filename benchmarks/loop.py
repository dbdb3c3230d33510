"""How much work Retrain saves on real tissue, starting from the shipped starter.

A script signs off biopsies in turn and retrains as the task does. Each model is scored on patients
that the script never opened. No weights are kept.
"""

import argparse
import json
import logging
import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from shapely import affinity

from benchmarks import loop_lab as lab
from benchmarks.corrector import Case, at_random, by_queue, correct
from benchmarks.data import OUT
from nephroloop import Segmenter, load_model
from nephroloop.annotations.classes import CORTEX, GLOMERULI, IFTA
from nephroloop.annotations.corrections.truth import truth_of
from nephroloop.annotations.geometry import polygons_in
from nephroloop.annotations.layer import Layer, Shape, union_of
from nephroloop.evaluation.corrections import corrections_needed
from nephroloop.evaluation.review_queue import across_slides, review_queue
from nephroloop.models.model import Model
from nephroloop.synthetic.biopsy import draw_biopsy
from nephroloop.training.example import TrainingExample

RETRAIN_AFTER = 4, 7, 10
"""Biopsies signed off."""
QUEUE_CORRECTIONS, RANDOM_CORRECTIONS = 16, 24
STANDARD_UM = 50

Biopsies = list[list[TrainingExample]]
"""The slides of each patient, with their real labels."""


def draw_photos(seed: int, count: int) -> tuple[Biopsies, list[TrainingExample]]:
    """The lab's biopsies, and the slides of all other patients."""
    own = np.random.default_rng(seed).permutation(sorted({e.patient for e in lab.photos()}))[:count]
    biopsies = [[example for example in lab.photos() if example.patient == p] for p in own]
    return biopsies, [example for example in lab.photos() if example.patient not in own]


def draw_fields(seed: int) -> tuple[Biopsies, list[TrainingExample]]:
    """The test fields are of three patients, so there are three draws."""
    fields = lab.of_test_split("fields")
    biopsies = [[e for e in fields if e.patient == p] for p in sorted({e.patient for e in fields})]
    return biopsies, biopsies.pop(seed)


def sign_off(
    model: Model,
    biopsies: Biopsies,
    unseen: Sequence[TrainingExample],
    retrain_after: Sequence[int],
    seed: int,
    draws_every_outline: bool = False,
) -> dict:
    """The script accepts an outline at an IoU of 0.7, unless it `draws_every_outline` itself."""
    rounds, examples = [lab.scores(model, unseen) | {"pas": lab.pas_dice(model)}], []
    for signed, slides in enumerate(biopsies, 1):
        examples += slides if draws_every_outline else _signed_off(model, slides)
        if signed in retrain_after:
            model, facts = lab.retrain(model, examples, seed)
            rounds.append(facts | lab.scores(model, unseen) | {"pas": lab.pas_dice(model)})
    return {"rounds": rounds}


def _signed_off(model: Model, slides: Sequence[TrainingExample]) -> list[TrainingExample]:
    lab.segment(model, cases := list(map(Case.of, slides)))
    for case in cases:
        case.sign_off()
    return [example for case in cases for example in case.examples()]


def photos(starter: Model, seed: int, draws_every_outline: bool = False) -> dict:
    biopsies, unseen = draw_photos(seed, max(RETRAIN_AFTER))
    return sign_off(starter, biopsies, unseen, RETRAIN_AFTER, seed, draws_every_outline)


def fields(starter: Model, seed: int) -> dict:
    biopsies, unseen = draw_fields(seed)
    return sign_off(starter, biopsies, unseen, [len(biopsies)], seed)


def new_source(starter: Model, seed: int, kind: str) -> dict:
    """Eight small fields with another source's labels, scored on its other four."""
    unseen = lab.structures(kind)[seed::3]
    own = [example for example in lab.structures(kind) if example not in unseen]
    model, facts = lab.retrain(starter, own, seed)
    return facts | {"before": lab.scores(starter, unseen), "after": lab.scores(model, unseen)}


def queue(starter: Model, seed: int) -> dict:
    """Whether two thirds as many corrections in the queue's order teach as much as random ones."""
    biopsies, unseen = draw_fields(seed)

    def play(order: Callable, wanted: int) -> dict:
        lab.segment(starter, cases := [Case.of(slide) for own in biopsies for slide in own])
        made, squares = correct(order(cases, np.random.default_rng(seed)), wanted)
        model, facts = lab.retrain(starter, [e for case in cases for e in case.examples()], seed)
        return {"made": made, "squares": squares} | facts | lab.scores(model, unseen)

    return {
        "starter": lab.scores(starter, unseen),
        "queue": play(by_queue, QUEUE_CORRECTIONS),
        "random": play(at_random, RANDOM_CORRECTIONS),
    }


def queue_finds(starter: Model, seed: int) -> dict:
    """How many of the mistakes lie in the first third of the queue. Draw 1 is of the fields."""
    examples = lab.of_test_split("fields") if seed else lab.photos()
    card = starter.select([GLOMERULI])[0].card
    found = dict(zip(examples, lab.proposals(starter, examples), strict=True))
    ranked = across_slides({example: review_queue([own]) for example, own in found.items()})
    seen = mistakes = 0
    for example, own in found.items():
        first = union_of(entry.shape for e, entry in ranked[: len(ranked) // 3] if e is example)
        for truth in example.truths:
            places = corrections_needed(own.objects, truth, card, example.slide.um_per_px)
            seen += sum((first & place).area > 0.3 * place.area for place in places)
            mistakes += len(places)
    return {"entries": len(ranked), "mistakes": mistakes, "in_the_first_third": seen}


def ifta(starter: Model, seed: int) -> dict:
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

    def points_off(model: Model) -> list[float]:
        segmenter, points = Segmenter(model=model, layers=[IFTA]), []
        for example in examples[3:]:
            (found,) = segmenter.segment(example.slide, current=example.layers)
            excess = union_of(found.objects).area - union_of(example.truths[0].objects).area
            points.append(round(100 * excess / union_of(example.layers[0].of("cortex")).area, 1))
        return points

    model, facts = lab.retrain(starter, examples[:3], seed, IFTA)
    points = {"before": points_off(starter), "after": points_off(model)}
    return {"widened_um": widening_um} | facts | points


def wrong(starter: Model, seed: int) -> dict:
    """Outlines are moved off their glomeruli, on every slide but those that are held out."""

    def moved(example: TrainingExample) -> TrainingExample:
        (truth,), shift = example.truths, 150 / example.slide.um_per_px
        shapes = (replace(s, geometry=affinity.translate(s.geometry, shift)) for s in truth.objects)
        return replace(example, truths=(replace(truth, objects=tuple(shapes)),))

    biopsies, _ = draw_photos(seed, 16)
    held_out = [replace(e, for_validation=True) for slides in biopsies[:5] for e in slides]
    others = [moved(example) for slides in biopsies[5:] for example in slides]
    return lab.retrain(starter, held_out + others, seed)[1]


def summary(draws: Sequence[dict]) -> str:
    rounds = [draw["rounds"] for draw in draws]
    retrains = [own for draw in rounds for own in draw[1:]]
    first, last = (sum(draw[at]["corrections"] for draw in rounds) for at in (0, -1))
    before, after = (statistics.fmean(draw[at]["dice"] for draw in rounds) for at in (0, -1))
    unseen, pas = (
        max((np.maximum.accumulate(own := [r[key] for r in draw]) - own).max() for draw in rounds)
        for key in ("dice", "pas")
    )
    promoted, better = (sum(own[key] for own in retrains) for key in ("promoted", "better"))
    seconds, cpu_seconds = (max(own[key] for own in retrains) for key in ("seconds", "cpu_seconds"))
    return (
        f"Corrections on unseen patients: {first} to {last}. Dice {before:.3f} to {after:.3f}. "
        f"Promoted {promoted} of {len(retrains)}, {better} of them as better, in at most {seconds} "
        f"s and {cpu_seconds} CPU-s. Most Dice lost against the best earlier model: {unseen:.3f} "
        f"on unseen patients, {pas:.3f} on the PAS sections."
    )


EXPERIMENTS: dict[str, tuple[Callable[[Model, int], dict], int]] = {
    "photos": (photos, 10),
    "own-outlines": (partial(photos, draws_every_outline=True), 10),
    "fields": (fields, 3),
    "capsules": (partial(new_source, kind="capsule"), 3),
    "tufts": (partial(new_source, kind="tuft"), 3),
    "queue": (queue, 3),
    "queue-finds": (queue_finds, 2),
    "ifta": (ifta, 4),
    "wrong": (wrong, 2),
}
"""Each with its number of draws."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="*", default=EXPERIMENTS, help=", ".join(EXPERIMENTS))
    parser.add_argument("--draws", type=int, default=10, help="At most this many of each.")
    parser.add_argument("--model", default="starter", help="The model to start from.")
    parser.add_argument("--resume", action="store_true", help="Keep the draws that are saved.")
    options = parser.parse_args()
    logging.getLogger("nephroloop").setLevel(logging.ERROR)
    starter = load_model(options.model)
    (folder := OUT / "loop" / starter.card.id).mkdir(parents=True, exist_ok=True)
    for name in options.experiments:
        (experiment, count), draws = EXPERIMENTS[name], []
        for seed in range(min(count, options.draws)):
            path = folder / f"{name}-{seed}.json"
            if not (options.resume and path.exists()):
                path.write_text(json.dumps(experiment(starter, seed)))
            draws.append(json.loads(path.read_text()))
            print(f"{name}, draw {seed}: {path.read_text()}", flush=True)
        if "rounds" in draws[0]:
            print(summary(draws), flush=True)


if __name__ == "__main__":
    main()
