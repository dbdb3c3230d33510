"""Segment labelled slides as a user would, and measure the result, by slide and pooled."""

import logging
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

from nephroloop.annotations.dataset import TEST, find_examples, of_split
from nephroloop.annotations.geometry import tissue_outline
from nephroloop.errors import InputError
from nephroloop.measures.metrics import Comparison, compare
from nephroloop.options import DatasetOptions
from nephroloop.progress import Progress, silent
from nephroloop.segmentation.segmenter import Segmenter

logger = logging.getLogger(__name__)


def evaluate(
    source: str | Path,
    *,
    split: str | None = None,
    um_per_px: float | None = None,
    progress: Progress = silent,
    **options: Any,
) -> dict[str, Any]:
    """The figures for a folder of labelled slides or a manifest, as in `evaluation.json`.

    The other options are those of `Segmenter`.
    """
    DatasetOptions(split=split, um_per_px=um_per_px)
    examples = find_examples(source, um_per_px)
    if split or any(example.split == TEST for example in examples):
        examples = of_split(source, examples, split or TEST)
    segmenter = Segmenter(**options)
    cards = [layer.card for layer in segmenter.model.select(segmenter.options.layers)]
    results: dict[str, list[tuple[str, Comparison]]] = {}
    skipped = []
    for done, example in enumerate(examples):
        progress(done / len(examples), f"Evaluating {example.image.name}")
        try:
            slide = example.open()
            truths = [example.truth(slide, card.name, card.classes) for card in cards]
            layers = segmenter.segment(slide)
        except InputError as error:
            logger.error("%s", error)
            skipped.append(str(error))
            continue
        for card, truth, layer in zip(cards, truths, layers, strict=True):
            if truth is not None:
                tissue = tissue_outline(slide)
                result = compare(layer.objects, truth, card.classes, tissue, slide.um_per_px)
                results.setdefault(card.name, []).append((slide.name, result))
            if truth is not None and slide.name in card.training.training_slides:
                logger.warning("%s has the name of a slide that this model trained on.", slide.name)
    if not results:
        raise InputError(
            source, "has no usable labels for the model's layers. See the lines above."
        )
    return {
        "model": {"name": segmenter.model.card.name, "id": segmenter.model.card.id},
        "device": segmenter.device,
        "layers": {name: _summarise(slides) for name, slides in results.items()},
        "failed": skipped,
    }


def _summarise(slides: list[tuple[str, Comparison]]) -> dict[str, Any]:
    return {
        "pooled": reduce(add, (result for _, result in slides)).to_json(),
        "slides": [{"slide": name, **result.to_json()} for name, result in slides],
    }
