"""An evaluation's result: its tables, what to bear in mind, and its methods."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nephroloop.evaluation.evaluator import SlideResult
from nephroloop.evaluation.metrics import ANY, MATCH_IOU
from nephroloop.options.evaluating import METRICS, EvaluateOptions, FoldOptions
from nephroloop.options.parameter import flag
from nephroloop.options.segmenting import SegmentOptions
from nephroloop.options.training import DatasetOptions
from nephroloop.plurals import counted
from nephroloop.study.accuracy.bootstrap import FEWEST_PATIENTS, RESAMPLES
from nephroloop.study.accuracy.tables import Samples, evaluation_tables, fair_samples, layers_json
from nephroloop.study.result import Row, StudyResult, software

_ENOUGH_PATIENTS = 10


@dataclass
class Run:
    """What was asked for, and what each model gave."""

    source: Path
    device: str
    settings: SegmentOptions
    options: EvaluateOptions
    training: FoldOptions
    dataset: DatasetOptions
    results: dict[str, list[SlideResult]] = field(default_factory=dict)
    models: dict[str, Row] = field(default_factory=dict)
    """The name and id on each one's card. Cross-validation has a model for each fold."""
    parent: str = ""
    folds: list[Row] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)


def analyse(run: Run) -> tuple[StudyResult, Samples]:
    samples, first = fair_samples(run.results), next(iter(run.results))
    used = {r.slide for models in samples.values() for own in models.values() for r in own.results}
    slides = counted(len({slide.example.image for slide in used}), "slide")
    patients = counted(len({slide.patient for slide in used}), "patient")
    result = StudyResult(run.source.absolute().name, f"{slides} of {patients}.")
    models = {
        name: {"model": run.models.get(name, {"name": name, "id": None})}
        | {"layers": layers_json(name, own, samples)}
        for name, own in run.results.items()
    }
    result.figures = models.pop(first) | {"other_models": models, "device": run.device}
    result.figures |= {"failed": run.failed} | evaluation_tables(run.results, samples)
    result.add("folds", "The folds", run.folds)
    headlines = _headlines(result, first, (run.options.metrics or ["dice"])[0])
    result.summary = " ".join([result.summary, *headlines])
    result.flags += _flags(run, samples)
    result.notes += _notes(run, samples)
    result.left_out += run.failed
    result.read = [{"labels": str(run.source), "split": run.dataset.split}]
    result.methods = " ".join(_methods(run, result))
    return result, samples


def _headlines(result: StudyResult, model: str, metric: str) -> Iterator[str]:
    for row in result.figures["summary"]:
        if (row["model"], row["by"], row["class"], row["metric"]) == (model, "", ANY, metric):
            yield f"{row['layer']}: mean {METRICS[metric]} {row['mean']:.3f}."


def _flags(run: Run, samples: Samples) -> Iterator[str]:
    """What makes the figures something other than they seem."""
    if kept := sum(not fold["passed_the_gate"] for fold in run.folds):
        yield (
            f"In {counted(kept, 'fold')}, training found nothing better, so the figures there are "
            f"those of {run.parent}, as train would give."
        )
    for layer, models in samples.items():
        if any(result.trained_on for own in models.values() for result in own.results):
            yield f"{layer}: a model learned from every slide or its patient, so this is no test."


def _notes(run: Run, samples: Samples) -> Iterator[str]:
    everything = [result for own in run.results.values() for result in own]
    if unnamed := len({r.slide.patient for r in everything if not r.slide.example.patient}):
        yield (
            f"Each slide that names no patient ({unnamed} here) is taken for another one. If two "
            "are of one patient, say so in a manifest's column patient."
        )
    for layer, models in samples.items():
        if layer.partition(", ")[0] in samples.keys() - {layer}:
            continue  # As in "Tubules, merged", of which the same has been said.
        used = {result.slide for own in models.values() for result in own.results}
        seen = {r.slide for r in everything if r.layer == layer and r.trained_on} - used
        if names := ", ".join(sorted(slide.example.image.name for slide in seen)):
            yield f"{layer}: left out, since a model learned from them or their patient: {names}."
        for name, sample in models.items():
            if lacking := sorted({group for r in sample.results for group in r.unknown_classes}):
                yield (
                    f"{layer}: {name} does not know the labels' {', '.join(lacking)}. Those "
                    f"outlines count only in the class '{ANY}'."
                )
    sizes = {len(set(own.patients)) for models in samples.values() for own in models.values()}
    if min(sizes, default=0) < _ENOUGH_PATIENTS or run.options.by:
        yield (
            f"A bootstrap interval from under {_ENOUGH_PATIENTS} patients is too narrow. With "
            f"under {FEWEST_PATIENTS}, none is given."
        )


def _methods(run: Run, result: StudyResult) -> Iterator[str]:
    if run.folds:
        recipe = (
            f"{flag(name)} {value}"
            for name, value in vars(run.training).items()
            if value is not None
        )
        yield (
            f"The patients were divided at random into {len(run.folds)} folds, evenly within each "
            f"group. Each fold was segmented by a model that was made from {run.parent} and "
            f"trained on the other folds ({' '.join(recipe)})."
        )
    if titles := [f"{name} (id {card['id']})" for name, card in run.models.items()]:
        yield f"The slides were {'also ' * bool(run.folds)}segmented by {', and by '.join(titles)}."
    coarse = getattr(run.settings.coarse_model, "card", None)
    coarse = coarse.title if coarse else run.settings.coarse_model
    yield (
        f"Segmenting ran on the {run.device}, in windows of up to {run.settings.window_um:g} µm"
        + (f" that the model {coarse} picked." if coarse else ".")
    )
    if run.dataset.um_per_px:
        yield f"Slides with no pixel size were taken to have {run.dataset.um_per_px:g} µm."
    yield (
        "Outlines were compared with the labels by their exact areas, within the labelled tissue. "
        f"Objects were paired one to one at an IoU of {MATCH_IOU}. A slide with neither a label "
        "nor a prediction of a class gave no Dice, IoU or MCC for it. Intervals are 95% percentile "
        f"intervals from {RESAMPLES} bootstrap resamples of the patients, with all their slides."
    )
    if result.figures["model_differences"]:
        yield "Models were compared by Wilcoxon's signed-rank test of the patients' means."
    if result.figures["group_differences"]:
        yield "Groups were compared by Welch's t test of the patients' means."
    yield software("numpy", "scipy", "shapely")
