"""Measure models against labelled slides, as they are or cross-validated."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nephroloop.annotations.classes import GLOMERULI, layer_name
from nephroloop.datasets.groups import read_groups
from nephroloop.datasets.labelled_slides import (
    TEST,
    TRAIN,
    VALIDATION,
    find_labelled_slides,
    of_split,
)
from nephroloop.errors import InputError, OptionError
from nephroloop.evaluation.evaluator import EvaluationSlide, compare_slides
from nephroloop.models.model import Model, load_model
from nephroloop.models.runtime import describe_device
from nephroloop.options.choices import EVERY_LAYER, STARTER
from nephroloop.options.evaluating import EvaluateOptions, FoldOptions
from nephroloop.options.parameter import documents_options
from nephroloop.options.segmenting import SegmentOptions
from nephroloop.options.training import DatasetOptions
from nephroloop.progress import Progress, part_of, silent
from nephroloop.report.evaluation import Evaluation
from nephroloop.saving import as_path, prepare_folder
from nephroloop.study.accuracy.analysis import Run, analyse
from nephroloop.training.recipes import PRESETS
from nephroloop.workflows.cross_validate import cross_validate

AnyModel = str | Path | Model
CROSS_VALIDATED = "cross-validated"


@documents_options(DatasetOptions, EvaluateOptions, SegmentOptions, FoldOptions)
def evaluate(
    source: str | Path,
    out: str | Path | None = None,
    *,
    split: str | None = None,
    um_per_px: float | None = None,
    by: Sequence[str] | None = None,
    metrics: Sequence[str] | None = None,
    progress: Progress = silent,
    model: AnyModel | Sequence[AnyModel] | None = None,
    layers: Sequence[str] | None = None,
    coarse_model: AnyModel | None = None,
    window_um: float = SegmentOptions.window_um,
    device: str = SegmentOptions.device,
    threads: int | None = None,
    folds: int | None = None,
    minutes: float = FoldOptions.minutes,
    preset: str | None = None,
    architecture: str | None = None,
    encoder: str | None = None,
    working_um_per_px: float | None = None,
    seed: int = FoldOptions.seed,
) -> Evaluation:
    """Segment labelled slides, and measure how well the outlines match the labels.

    To compare several models, give a list as `model`.

    Args:
        source: A folder of slides with their label files, or a manifest.
        out: A folder for the page, its tables and figures, and the folds' models.
        progress: A function to call with the fraction that is done, and a message.

    Returns:
        A dictionary, as in `evaluation.json`. Its `to_dataframe` gives each table.

    Example:
        >>> result = nephroloop.evaluate("slides.csv", model=["lab.nlmodel", "starter"], by="site")
        >>> result.to_dataframe("summary")
    """
    dataset, options = DatasetOptions.of(locals()), EvaluateOptions.of(locals())
    settings, training = SegmentOptions.of(locals()), FoldOptions.of(locals())
    source, models = as_path(source, "The folder or manifest"), _load_models(model)
    if out is not None:
        prepare_folder(out := as_path(out, "out"))
    slides, chosen = _slides(source, dataset, options, is_training=bool(folds))
    first = next(iter(models.values()))
    run = Run(source, describe_device(settings.device), settings, options, training, dataset)
    if folds:
        settings = replace(settings, layers=[_layer_to_train(settings, training)])
        with nullcontext(out) if out else TemporaryDirectory() as folder:
            run.results[CROSS_VALIDATED], run.folds = cross_validate(
                slides, set(chosen), first, training, settings, Path(folder, "folds"), run.failed,
                part_of(progress, 0, 0.9),
            )  # fmt: skip
        run.parent, progress, chosen = first.card.title, part_of(progress, 0.9, 1), slides
        names = list(settings.layers or ())
        models = {name: own for name, own in models.items() if own.layer(names[0])}
    else:
        names = [layer.card.name for layer in first.select(settings.layers or [EVERY_LAYER])]
    for done, (name, own) in enumerate(models.items()):
        if not (shared := list(filter(own.layer, names))):
            raise OptionError("--model", f"{name} has none of the layers {', '.join(names)}.")
        part = part_of(progress, done / len(models), (done + 1) / len(models))
        own_settings = replace(settings, layers=shared)
        run.results[name] = compare_slides(chosen, own, own_settings, run.failed, part)
        run.models[name] = {"name": own.card.name, "id": own.card.id}
    if not any(run.results.values()):
        problem = "has no usable labels for the model's layers."
        raise InputError(source, " ".join([problem, *run.failed[:1]]))
    evaluation = Evaluation(*analyse(run), options.metrics or ())
    if out:
        evaluation.save(out)
    return evaluation


def _load_models(given: Any) -> dict[str, Model]:
    """By the name that the page gives each: its file's, or more where that is not enough."""
    several = (given if isinstance(given, list | tuple) else [given or STARTER]) or [STARTER]
    models = list(map(load_model, several))
    names = [m.card.name if isinstance(m, Model) else Path(m).stem for m in several]
    counts = Counter([CROSS_VALIDATED, *names])
    return {
        name if counts[name] == 1 else f"{name} {model.card.id}": model
        for name, model in zip(names, models, strict=True)
    }


def _slides(
    source: Path, dataset: DatasetOptions, options: EvaluateOptions, is_training: bool
) -> tuple[list[EvaluationSlide], list[EvaluationSlide]]:
    """All of them, and those of the split to evaluate or, in folds, to train on."""
    examples = find_labelled_slides(source, dataset.um_per_px)
    splits = {example.split for example in examples}
    if dataset.split or (TEST in splits and not is_training):
        used = {of_split(source, examples, dataset.split or TEST)[0].split}
    else:
        used = {"", TRAIN, VALIDATION} if is_training else splits
    # Slides that no fold trains on must not be lumped with the others unnoticed.
    columns = [*(options.by or ()), *["split"] * (is_training and not splits <= used)]
    groups = read_groups(source, list(dict.fromkeys(columns)), len(examples))
    slides = list(map(EvaluationSlide, examples, groups))
    return slides, [slide for slide in slides if slide.example.split in used]


def _layer_to_train(settings: SegmentOptions, training: FoldOptions) -> str:
    usual = PRESETS[training.preset].layer if training.preset else GLOMERULI
    first, *more = settings.layers or [usual]
    if more or first.casefold() == EVERY_LAYER:
        raise OptionError("--layers", "must name one layer with --folds: the one to train.")
    return layer_name(first)
