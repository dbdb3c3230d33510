"""Segment labelled slides as a user would, and compare the outlines with the labels."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from nephroloop.annotations.classes import COMPONENTS, GLOMERULI, MERGED_TUBULES, TUBULES, lineage
from nephroloop.annotations.corrections.truth import Truth
from nephroloop.annotations.geometry import tissue_outline
from nephroloop.annotations.layer import Layer, Shape
from nephroloop.datasets.groups import STAIN
from nephroloop.datasets.labelled_slides import LabelledSlide
from nephroloop.errors import InputError
from nephroloop.evaluation.metrics import Comparison, compare
from nephroloop.evaluation.worst_places import WrongPlace, worst_places
from nephroloop.models.card import LayerCard
from nephroloop.models.model import Model
from nephroloop.options.choices import EVERY_LAYER
from nephroloop.options.segmenting import SegmentOptions
from nephroloop.progress import Progress, part_of
from nephroloop.segmentation.segmenter import Segmenter
from nephroloop.slides.slide import Slide
from nephroloop.tables.ids import id_key

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class EvaluationSlide:
    example: LabelledSlide
    groups: dict[str, str] = field(default_factory=dict)
    """Its value in each column that the slides are grouped by. "" for `STAIN` is "as it looks"."""

    @cached_property
    def patient(self) -> str:
        """A slide that names none is a patient of its own."""
        return id_key(self.example.patient) or str(self.example.image.resolve())


@dataclass(frozen=True, eq=False)
class SlideResult:
    """Of one model, on one layer of one slide."""

    slide: EvaluationSlide
    layer: str
    trained_on: bool
    comparison: Comparison
    worst: list[WrongPlace]
    unknown_classes: frozenset[str]
    """Those of the labels that the model lacks."""
    groups: dict[str, str]
    seconds: float
    """To segment all the slide's labelled layers."""
    fold: int | None = None


def compare_slides(
    slides: Sequence[EvaluationSlide],
    model: Model,
    settings: SegmentOptions,
    failed: list[str],
    progress: Progress,
    classes: Sequence[str] = (),
) -> list[SlideResult]:
    """A slide that cannot be read is added to `failed`, and the others go on.

    `classes` are scored in place of the model's own, so one that it lacks counts as missed.
    """
    cards = [layer.card for layer in model.select(settings.layers or [EVERY_LAYER])]
    cards = [replace(card, classes=tuple(classes or card.classes)) for card in cards]
    segmenter = cache(
        lambda *names: Segmenter(**vars(replace(settings, model=model, layers=names)))
    )
    results: list[SlideResult] = []
    for done, slide in enumerate(slides):
        progress(done / len(slides), f"Evaluating {slide.example.image.name}")
        try:
            own = part_of(progress, done / len(slides), (done + 1) / len(slides))
            results += list(_compare_slide(slide, cards, segmenter, own))
        except InputError as error:
            if str(error) not in failed:
                logger.error("%s", error)
                failed.append(str(error))
    return results


def _compare_slide(
    entry: EvaluationSlide,
    cards: Sequence[LayerCard],
    segmenter: Callable[..., Segmenter],
    progress: Progress,
) -> Iterator[SlideResult]:
    """Each layer that the slide has labels for."""
    example, slide = entry.example, entry.example.open()
    labelled = example.layers(slide, cards[0].classes)
    truths = {
        card.name: truth for card in cards if (truth := example.truth(slide, card.name, labelled))
    }
    if not truths:
        logger.warning("%s holds nothing reviewed or corrected for these layers.", example.labels)
        return
    start = time.monotonic()
    found = segmenter(*truths).segment(slide, None, progress)
    seconds, tissue = time.monotonic() - start, tissue_outline(slide)
    groups = entry.groups | ({STAIN: slide.stain} if entry.groups.get(STAIN) == "" else {})
    for card in (card for card in cards if card.name in truths):
        whole = truths[card.name].within(tissue) if card.smoothing_um else truths[card.name]
        whole = _in_the_models_terms(whole, card.classes)
        if trained_on := _was_trained_on(slide, example.patient, card):
            logger.warning(
                "This model's %s trained on %s, or on its patient.", card.name, slide.name
            )
        variants = _variants(slide, card, found[card.name].objects, whole, labelled, segmenter)
        for name, shapes, truth, classes in variants:
            comparison = compare(shapes, truth, classes, tissue, slide.um_per_px)
            mistaken = comparison.mistaken if name == card.name else {}
            yield SlideResult(
                entry, name, trained_on, replace(comparison, mistaken={}),
                worst_places(mistaken, truth.objects, shapes, slide.um_per_px),
                frozenset(shape.group for shape in truth.objects) - set(classes), groups, seconds,
            )  # fmt: skip


def _was_trained_on(slide: Slide, patient: str, card: LayerCard) -> bool:
    patients = map(id_key, card.training.training_patients)
    return slide.is_among(card.training.training_fingerprints) or id_key(patient) in patients


def _in_the_models_terms(truth: Truth, classes: Sequence[str]) -> Truth:
    """A label that is finer than the model's classes counts as the class that it is a kind of."""
    # Beside the kinds of tubule, a plain "tubule" means undecided, and stands for none of them.
    wider = set(classes) - ({"tubule"} if set(classes) & set(MERGED_TUBULES) else set())
    names = {
        group: next((name for name in lineage(group) if name in wider), group)
        for group in {shape.group for shape in truth.objects}
    }
    return replace(truth, objects=_renamed(truth.objects, names))


def _variants(
    slide: Slide,
    card: LayerCard,
    found: Sequence[Shape],
    truth: Truth,
    labelled: Sequence[Layer],
    segmenter: Callable[..., Segmenter],
) -> Iterator[tuple[str, Sequence[Shape], Truth, Sequence[str]]]:
    """The layer as it is, and as Kawazoe et al. 2022 and Hara et al. 2022 also score it."""
    yield card.name, found, truth, card.classes
    if card.name == COMPONENTS and any(layer.name == GLOMERULI for layer in labelled):
        (alone,) = segmenter(card.name).segment(slide, current=labelled)
        yield f"{card.name}, in the labelled glomeruli", alone.objects, truth, card.classes
    is_complete = all(map(truth.is_complete_for, card.classes))
    if card.name == TUBULES and is_complete and set(card.classes) & set(MERGED_TUBULES):
        classes = tuple(dict.fromkeys(MERGED_TUBULES.get(name, name) for name in card.classes))
        merged = replace(truth, objects=_renamed(truth.objects, MERGED_TUBULES), complete_for=None)
        yield f"{card.name}, merged", _renamed(found, MERGED_TUBULES), merged, classes


def _renamed(shapes: Sequence[Shape], names: Mapping[str, str]) -> tuple[Shape, ...]:
    return tuple(replace(shape, group=names.get(shape.group, shape.group)) for shape in shapes)
