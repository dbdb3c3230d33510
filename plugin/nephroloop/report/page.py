"""The report: one HTML page that needs no other file."""

import base64
from collections.abc import Sequence
from importlib import resources

import cv2
import jinja2
import numpy as np
import shapely
from shapely import Polygon

from nephroloop import __version__
from nephroloop.annotations.layer import Layer
from nephroloop.annotations.vocabulary import colour_of
from nephroloop.measures.scores import Scores
from nephroloop.slides.box import Box
from nephroloop.slides.slide import Slide

_MARGIN_UM = 400


def render_page(slide: Slide, layers: Sequence[Layer], scores: Scores) -> str:
    source = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    tissue = slide.tissue
    crop, step = _around_tissue(slide), tissue.um_per_px / slide.um_per_px
    shapes = [shape for layer in layers for shape in layer.objects]
    return template.render(
        version=__version__,
        scores=scores,
        origins=[(layer.name, layer.origin) for layer in layers if layer.origin],
        picture=_jpeg_url(tissue.overview[crop.slices]),
        view=[round(n * step, 1) for n in (crop.left, crop.top, crop.width, crop.height)],
        px_per_mm=1000 / slide.um_per_px,
        outlines=[(shape, _svg_path(shape.geometry)) for shape in shapes],
        colours={group: colour_of(group) for group in sorted({shape.group for shape in shapes})},
        undecided=sum(shape.undecided for shape in shapes),
    )


def _around_tissue(slide: Slide) -> Box:
    mask = slide.tissue.mask
    whole = Box(0, 0, mask.shape[1], mask.shape[0])
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    box = Box(left, top, left + width, top + height)
    margin = round(_MARGIN_UM / slide.tissue.um_per_px)
    return whole if box.is_empty else box.grown(margin).clipped(whole)


def _jpeg_url(pixels: np.ndarray) -> str:
    _, jpeg = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()


def _svg_path(polygon: Polygon) -> str:
    rings = (shapely.get_coordinates(ring).tolist() for ring in shapely.get_rings(polygon))
    return "".join("M" + " ".join(f"{x:.0f},{y:.0f}" for x, y in ring) + "Z" for ring in rings)
