"""Outline the glomeruli that a person clicked on. Nothing is saved: the panel does that."""

from collections.abc import Sequence

from shapely import Point, Polygon

from nephroloop.annotations.classes import GLOMERULI
from nephroloop.errors import OptionError
from nephroloop.models.model import Model, load_model
from nephroloop.models.runtime import open_runtime
from nephroloop.segmentation.click_outline import outline_at
from nephroloop.slides.slide import Slide


def outline_points(slide: Slide, model: Model, numbers: Sequence[float]) -> list[Polygon]:
    """An outline for each x, y pair. The starter stands in for a model with no Glomeruli."""
    points = list(zip(numbers[::2], numbers[1::2], strict=False))
    is_on_slide = all(0 <= x <= slide.width and 0 <= y <= slide.height for x, y in points)
    if not points or len(numbers) % 2 or not is_on_slide:
        raise OptionError(
            "--points",
            f"needs x,y pairs on {slide.name}, which is {slide.width} x {slide.height} pixels. "
            "The panel's Add button runs this task for you.",
        )
    layer = model.layer(GLOMERULI) or load_model().select([GLOMERULI])[0]
    runtime = open_runtime(layer, "cpu", 1)  # A GPU takes longer to start than this takes in all.
    return [outline_at(slide, layer.card, runtime, Point(point)) for point in points]
