"""Segment labelled slides as a user would, and measure the result, by slide and pooled."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial, reduce
from operator import add
from pathlib import Path
from typing import Any, NamedTuple

from nephroloop.annotations.classes import COMPONENTS, GLOMERULI, MERGED_TUBULES, TUBULES
from nephroloop.annotations.geometry import tissue_outline
from nephroloop.annotations.layer import Shape
from nephroloop.datasets.labelled_slides import TEST, LabelledSlide, find_labelled_slides, of_split
from nephroloop.errors import InputError
from nephroloop.evaluation.metrics import Comparison, compare
from nephroloop.models.card import LayerCard
from nephroloop.models.model import Model, load_model
from nephroloop.models.runtime import describe_device
from nephroloop.options.choices import EVERY_LAYER, STARTER
from nephroloop.options.parameter import documents_options
from nephroloop.options.segmenting import SegmentOptions
from nephroloop.options.training import DatasetOptions
from nephroloop.progress import Progress, part_of, silent
from nephroloop.segmentation.segmenter import Segmenter

logger = logging.getLogger(__name__)


class _Result(NamedTuple):
    slide: str
    trained_on: bool
    comparison: Comparison


@documents_options(DatasetOptions, SegmentOptions)
def evaluate(
    source: str | Path,
    *,
    split: str | None = None,
    um_per_px: float | None = None,
    progress: Progress = silent,
    model: str | Path | Model | None = None,
    layers: Sequence[str] | None = None,
    coarse_model: str | Path | Model | None = None,
    window_um: float = SegmentOptions.window_um,
    device: str = SegmentOptions.device,
    threads: int | None = None,
) -> dict[str, Any]:
    """Segment labelled slides, and measure how well the outlines match the labels.

    Args:
        source: A folder of slides with their label files, or a manifest.
        progress: Called with the share that is done, and a message.

    Returns:
        The figures of each layer, by slide and pooled, as in `evaluation.json`.

    Example:
        >>> figures = nephroloop.evaluate("labelled/", model="lab.nlmodel")
    """
    DatasetOptions.of(locals())
    settings = SegmentOptions.of(locals())
    examples = find_labelled_slides(source, um_per_px)
    if split or any(example.split == TEST for example in examples):
        examples = of_split(source, examples, split or TEST)
    model = load_model(model or STARTER)
    cards = [layer.card for layer in model.select(settings.layers or [EVERY_LAYER])]
    segmenter = cache(
        lambda *names: Segmenter(**vars(replace(settings, model=model, layers=names)))
    )
    results: dict[str, list[_Result]] = defaultdict(list)
    failed = []
    for done, example in enumerate(examples):
        progress(done / len(examples), f"Evaluating {example.image.name}")
        try:
            own = part_of(progress, done / len(examples), (done + 1) / len(examples))
            for name, result in _compare_slide(example, cards, segmenter, own).items():
                results[name].append(result)
        except InputError as error:
            logger.error("%s", error)
            failed.append(str(error))
    if not results:
        raise InputError(
            source, "has no usable labels for the model's layers. See the lines above."
        )
    return {
        "model": {"name": model.card.name, "id": model.card.id},
        "device": describe_device(settings.device),
        "layers": {name: _summarise(slides) for name, slides in results.items()},
        "failed": failed,
    }


def _compare_slide(
    example: LabelledSlide,
    cards: Sequence[LayerCard],
    segmenter: Callable[..., Segmenter],
    progress: Progress,
) -> dict[str, _Result]:
    """Each layer that the slide has labels for."""
    slide = example.open()
    labelled = example.layers(slide, cards[0].classes)
    truths = {
        card.name: truth for card in cards if (truth := example.truth(slide, card.name, labelled))
    }
    if not truths:
        logger.warning("%s holds nothing reviewed or corrected for these layers.", example.labels)
        return {}
    found = {layer.name: layer for layer in segmenter(*truths).segment(slide, None, progress)}
    tissue = tissue_outline(slide)
    by_name: dict[str, _Result] = {}
    for card in (card for card in cards if card.name in truths):
        truth = truths[card.name].within(tissue) if card.smoothing_um else truths[card.name]
        measure = partial(compare, truth=truth, tissue=tissue, um_per_px=slide.um_per_px)
        results = {card.name: measure(found[card.name].objects, classes=card.classes)}
        if card.name == COMPONENTS and any(layer.name == GLOMERULI for layer in labelled):
            (alone,) = segmenter(card.name).segment(slide, current=labelled)
            results[f"{card.name}, in the labelled glomeruli"] = measure(
                alone.objects, classes=card.classes
            )
        if (
            card.name == TUBULES
            and all(map(truth.is_complete_for, card.classes))
            and set(card.classes) & set(MERGED_TUBULES)
        ):
            results[f"{card.name}, merged"] = measure(
                _merged(found[card.name].objects),
                truth=replace(truth, objects=_merged(truth.objects)),
                classes=tuple(
                    dict.fromkeys(MERGED_TUBULES.get(name, name) for name in card.classes)
                ),
            )
        if is_learned := slide.is_among(card.training.training_fingerprints):
            logger.warning("%s is a slide that this model's %s trained on.", slide.name, card.name)
        by_name |= {name: _Result(slide.name, is_learned, own) for name, own in results.items()}
    return by_name


def _merged(shapes: Sequence[Shape]) -> tuple[Shape, ...]:
    return tuple(
        replace(shape, group=MERGED_TUBULES.get(shape.group, shape.group)) for shape in shapes
    )


def _summarise(slides: list[_Result]) -> dict[str, Any]:
    """Slides that the model learned from are pooled only if there are no others."""
    pooled = [result for result in slides if not result.trained_on] or slides
    total = reduce(add, (result.comparison for result in pooled))
    return {
        "pooled": {"trained_on": pooled[0].trained_on, **total.to_json()},
        "slides": [
            {"slide": name, "trained_on": trained_on, **comparison.to_json()}
            for name, trained_on, comparison in slides
        ],
    }
