"""How well one click outlines a glomerulus."""

from collections.abc import Iterator, Sequence

import numpy as np
from shapely import Point, Polygon

from benchmarks.data import labelled_slides, real_data, run_experiments
from nephroloop import load_model
from nephroloop.annotations.classes import GLOMERULI
from nephroloop.datasets.labelled_slides import LabelledSlide, find_labelled_slides
from nephroloop.models.runtime import open_runtime
from nephroloop.segmentation.click_outline import outline_at
from nephroloop.slides.slide import Slide

GOOD_IOU = 0.75


def clicks(examples: Sequence[LabelledSlide]) -> Iterator[tuple[Slide, Polygon, Point]]:
    """One for each labelled glomerulus, anywhere within half of its radius from its centre."""
    random = np.random.default_rng(0)
    for example in examples:
        slide = example.open()
        for label in (s.geometry for layer in example.layers(slide, ()) for s in layer.objects):
            reach = np.sqrt(label.area / np.pi * random.random()) / 2
            angle, centre = random.uniform(0, 2 * np.pi), label.centroid
            yield (
                slide,
                label,
                Point(centre.x + reach * np.cos(angle), centre.y + reach * np.sin(angle)),
            )


class Blind:
    """A network that sees nothing, to measure the search for a ring of edges alone."""

    def predict(self, pixels: np.ndarray) -> np.ndarray:
        return np.zeros((1, *pixels.shape[:2]), np.uint8)


def overlaps(examples: Sequence[LabelledSlide]) -> dict:
    (layer,) = load_model().select([GLOMERULI])
    runtimes = {"": open_runtime(layer, "cpu", 1), ", with no network": Blind()}
    places = list(clicks(examples))
    figures: dict = {"glomeruli": len(places)}
    for name, runtime in runtimes.items():
        pairs = [(outline_at(slide, layer.card, runtime, at), own) for slide, own, at in places]
        iou = np.array([(found & own).area / (found | own).area for found, own in pairs])
        figures[f"share with IoU {GOOD_IOU}{name}"] = (iou >= GOOD_IOU).mean()
        figures[f"median IoU{name}"] = np.median(iou)
    return figures


def fields() -> dict:
    """The constants were chosen on these, which the starter learned from."""
    return overlaps(labelled_slides("train", "fields")[::3])


def photos() -> dict:
    """Diseased needle biopsies. Nothing was fitted to them."""
    return overlaps(find_labelled_slides(real_data() / "biopsy-photos/manifest.csv"))


if __name__ == "__main__":
    run_experiments(__doc__, {"fields": fields, "photos": photos})
