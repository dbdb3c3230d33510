"""The tables of an evaluation: every model, layer, class, metric and group."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import add

from nephroloop.evaluation.evaluator import SlideResult
from nephroloop.evaluation.metrics import Comparison
from nephroloop.study.accuracy.statistics import (
    Sample,
    area_fit,
    group_differences,
    model_differences,
    summary_rows,
)
from nephroloop.study.result import Row

ByModel = Mapping[str, Sequence[SlideResult]]
Samples = dict[str, dict[str, Sample]]
"""By layer, and then by model."""


def fair_samples(results: ByModel) -> Samples:
    """For each layer, the slides that every model was scored on and none learned from.

    If there are none, the slides that they learned from stand in.
    """
    by_layer: dict[str, dict[str, dict]] = defaultdict(lambda: defaultdict(dict))
    for model, own in results.items():
        for result in own:
            by_layer[result.layer][model][result.slide] = result
    samples = {}
    for layer, models in by_layer.items():
        shared = [s for s in next(iter(models.values())) if all(s in m for m in models.values())]
        unseen = [s for s in shared if not any(own[s].trained_on for own in models.values())]
        if slides := unseen or shared:
            samples[layer] = {
                name: Sample([own[s] for s in slides]) for name, own in models.items()
            }
    return samples


def total(sample: Sample) -> Comparison:
    return reduce(add, (result.comparison for result in sample.results))


def groups_of(sample: Sample) -> dict[tuple[str, str], list[SlideResult]]:
    """By column and value, each in the manifest's order."""
    groups = defaultdict(list)
    for column in sample.results[0].groups:
        for result in sample.results:
            groups[column, result.groups[column]].append(result)
    return groups


def layers_json(model: str, results: Sequence[SlideResult], samples: Samples) -> Row:
    """One model's figures, pooled and by slide."""
    layers = {}
    for layer, sample in ((name, own[model]) for name, own in samples.items() if model in own):
        trained_on = any(result.trained_on for result in sample.results)
        layers[layer] = {
            "pooled": {"trained_on": trained_on, **total(sample).to_json()},
            "slides": [
                {"slide": r.slide.example.image.name, "trained_on": r.trained_on}
                | r.comparison.to_json()
                for r in results
                if r.layer == layer
            ],
        }
    return layers


def evaluation_tables(results: ByModel, samples: Samples) -> dict[str, list[Row]]:
    tables: dict[str, list[Row]] = {
        key: [] for key in ("summary", "model_differences", "group_differences", "areas")
    }

    def extend(key: str, names: Row, rows: Iterator[Row]) -> None:
        tables[key] += (names | row for row in rows)

    for layer, models in samples.items():
        first = next(iter(models))
        for model, sample in models.items():
            names, groups = {"model": model, "layer": layer}, groups_of(sample)
            extend("summary", names | {"by": "", "group": ""}, summary_rows(sample))
            extend("areas", names, _area_rows(sample))
            if model != first:
                pair = names | {"model": first, "minus": model}
                extend("model_differences", pair, model_differences(models[first], sample))
            baselines: dict[str, str] = {}
            for (column, value), own in groups.items():
                group = names | {"by": column, "group": value}
                extend("summary", group, summary_rows(Sample(own)))
                if (baseline := baselines.setdefault(column, value)) != value:
                    rows = group_differences(own, groups[column, baseline])
                    extend("group_differences", group | {"minus": baseline}, rows)
    return tables | {"slides": [r for m, own in results.items() for r in _slide_rows(m, own)]}


def areas_mm2(sample: Sample, name: str) -> tuple[list[float], list[float]]:
    """Each slide's labelled and predicted area of a class, where its labels are complete."""
    areas = sample.counts[:, sample.classes.index(name), :4] / 1e6
    right, false, missed, _ = areas[areas.any(1)].T
    return (right + missed).tolist(), (right + false).tolist()


def _area_rows(sample: Sample) -> Iterator[Row]:
    for name in sample.classes:
        if fit := area_fit(*areas_mm2(sample, name)):
            yield {"class": name} | fit


def _slide_rows(model: str, results: Sequence[SlideResult]) -> Iterator[Row]:
    for result in results:
        example, comparison = result.slide.example, result.comparison
        facts = {"model": model, "layer": result.layer, "slide": example.image.name}
        facts |= {"patient": example.patient}
        more = {"fold": result.fold, "trained_on": result.trained_on}
        areas = (comparison.areas_um2 / 1e6).tolist()
        for (name, figures), (right, false, missed, _) in zip(
            comparison.to_json()["classes"].items(), areas, strict=True
        ):
            if figures["dice"] is not None:
                sizes = {"labelled_mm2": right + missed, "predicted_mm2": right + false}
                row = facts | more | {"class": name} | figures
                row |= {key: round(size, 6) for key, size in sizes.items()}
                row |= {"seconds": round(result.seconds, 2)}
                yield row | {f"by_{k}" if k in row else k: v for k, v in result.groups.items()}
