"""List the places that most need a person's look, on one slide or many."""

from collections.abc import Sequence
from dataclasses import dataclass

from nephroloop.evaluation.review_queue import across_slides, region_queue, review_queue
from nephroloop.options.choices import EVERY_LAYER
from nephroloop.options.segmenting import QueueOptions
from nephroloop.progress import Progress, part_of, silent
from nephroloop.report.queue import QueuePlace, render_queue
from nephroloop.workflows.annotated_slides import slide_or_none, with_layers
from nephroloop.workflows.store import Store

_REGIONS = 8


@dataclass(frozen=True)
class ReviewQueue:
    places: int
    page: bytes


def build_queue(
    title: str, stores: Sequence[Store], options: QueueOptions, progress: Progress = silent
) -> ReviewQueue:
    layers = {
        store: [layer for layer in own if options.layer in (layer.name, EVERY_LAYER)]
        for store, own in with_layers(stores, part_of(progress, 0, 0.5))
    }
    ranked = across_slides({store: review_queue(own) for store, own in layers.items()})
    regions = across_slides({store: region_queue(own) for store, own in layers.items()})
    shown = regions[:_REGIONS] + ranked[: options.length]
    slides = {store: slide_or_none(store) for store in dict(shown)}
    places = [
        QueuePlace(slide, entry, store.link(entry.view(slide.um_per_px)) if store.link else "")
        for store, entry in shown
        if (slide := slides[store])
    ]
    progress(0.5, "Cutting the pictures")
    return ReviewQueue(len(ranked), render_queue(title, places, len(ranked)))
