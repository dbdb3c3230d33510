"""Divide the patients into folds, and segment each with a model that was trained on the others."""

import json
import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from nephroloop import __version__
from nephroloop.datasets.labelled_slides import VALIDATION
from nephroloop.errors import OptionError
from nephroloop.evaluation.evaluator import EvaluationSlide, SlideResult, compare_slides
from nephroloop.models.model import Model, load_model
from nephroloop.options.evaluating import FoldOptions
from nephroloop.options.segmenting import DeviceOptions, SegmentOptions
from nephroloop.plurals import counted
from nephroloop.progress import Progress, part_of
from nephroloop.saving import save, save_json
from nephroloop.tables.writing import to_csv

logger = logging.getLogger(__name__)


def assign_folds(
    slides: Sequence[EvaluationSlide], trainable: Collection[EvaluationSlide], folds: int, seed: int
) -> dict[str, int]:
    """Each patient's fold, from 1. Each group's patients are dealt out evenly, like cards."""
    strata: dict[str, tuple] = {}
    for slide in sorted(slides, key=lambda slide: slide not in trainable):
        strata.setdefault(slide.patient, (slide not in trainable, *slide.groups.values()))
    if (count := len({slide.patient for slide in trainable})) < folds:
        patients = counted(count, "patient")
        raise OptionError("--folds", f"is {folds}, with {patients} to train on. Give fewer.")
    shuffled = np.random.default_rng(seed).permutation(sorted(strata)).tolist()
    dealt = enumerate(sorted(shuffled, key=strata.__getitem__))
    return {patient: place % folds + 1 for place, patient in dealt}


def cross_validate(
    slides: Sequence[EvaluationSlide],
    trainable: Collection[EvaluationSlide],
    parent: Model,
    options: FoldOptions,
    settings: SegmentOptions,
    folder: Path,
    failed: list[str],
    progress: Progress,
) -> tuple[list[SlideResult], list[dict[str, Any]]]:
    """Each slide's result, and a row about each fold. `settings.layers` is the one to train."""
    count, results, rows, classes = options.folds or 0, [], [], []
    fold_of = assign_folds(slides, trainable, count, options.seed)
    paths = {fold: folder / f"fold-{fold}.nlmodel" for fold in range(1, count + 1)}
    for fold, path in paths.items():
        logger.info("Fold %d of %d.", fold, count)
        others = [s for s in slides if s in trainable and fold_of[s.patient] != fold]
        own = part_of(progress, 0.9 * (fold - 1) / count, 0.9 * fold / count)
        record, model = _train(others, parent, options, settings, path, own), load_model(path)
        # One fold may learn a class that another does not. All are scored on the same ones.
        classes += [name for layer in model.select(settings.layers) for name in layer.card.classes]
        rows.append(
            {"fold": fold, "model_id": model.card.id, "training_slides": len(others)}
            | {"passed_the_gate": record["passed"], "verdict": record["verdict"]}
        )
    for fold, path in paths.items():
        held_out = [slide for slide in slides if fold_of[slide.patient] == fold]
        own = part_of(progress, 0.9 + 0.1 * (fold - 1) / count, 0.9 + 0.1 * fold / count)
        scored = list(dict.fromkeys(classes))
        found = compare_slides(held_out, load_model(path), settings, failed, own, scored)
        results += [replace(result, fold=fold) for result in found]
    places = {slide: place for place, slide in enumerate(slides)}
    return sorted(results, key=lambda result: places[result.slide]), rows


def _train(
    slides: Sequence[EvaluationSlide],
    parent: Model,
    options: FoldOptions,
    settings: SegmentOptions,
    path: Path,
    progress: Progress,
) -> dict[str, Any]:
    """As `train` does, from a manifest that stays beside the model. A finished fold is kept."""
    from nephroloop.training.trainer import train

    manifest, record = to_csv(list(map(_manifest_row, slides))), path.with_suffix(".json")
    recipe = {name: value for name, value in vars(options).items() if name != "folds"}
    recipe |= {"layer": next(iter(settings.layers or ()))}
    recipe |= {"um_per_px": slides[0].example.fallback_um_per_px}
    files = (file for s in slides for file in (s.example.image, s.example.labels) if file)
    changed = [file.stat().st_mtime_ns if file.exists() else 0 for file in files]
    inputs = sha256(repr((manifest, recipe, changed, parent.card.id, __version__)).encode())
    with suppress(OSError, ValueError, KeyError):
        if (
            path.exists()
            and (earlier := json.loads(record.read_bytes()))["of"] == inputs.hexdigest()
        ):
            logger.info("%s is already trained.", path)
            return earlier
    record.unlink(missing_ok=True)
    save(path.with_suffix(".csv"), manifest)
    recipe |= DeviceOptions.pick(vars(settings)) | {"parent": parent}
    result = train(path.with_suffix(".csv"), path, progress=progress, **recipe)
    facts = {"of": inputs.hexdigest(), "passed": result.passed, "verdict": result.message}
    save_json(record, facts)
    return facts


def _manifest_row(slide: EvaluationSlide) -> dict[str, Any]:
    example = slide.example
    return {
        "image": example.image.absolute(),
        "labels": example.labels and example.labels.absolute(),
        "patient": example.patient,
        "split": VALIDATION if example.split == VALIDATION else "",
        "um_per_px": example.um_per_px,
        "classes": ";".join(example.complete_for or ()),
        "label_source": example.label_source,
        "credit": example.credit,
    }
