"""What every page shares. A page needs no other file, and users' text stays text in it."""

import base64
import threading
from functools import cache
from typing import Any

import cv2
import jinja2
import numpy as np
import orjson
import shapely
from shapely import Geometry, Polygon

from nephroloop import __version__
from nephroloop.annotations.classes import colour_of, is_a


def render(template: str, **values: Any) -> bytes:
    page = _templates().get_template(template).render(version=__version__, **values)
    return page.encode(errors="replace")  # A file's name need not be UTF-8.


@cache
def compile_meanwhile(*templates: str) -> None:
    """On another thread, and once. A slide's page takes a tenth of a second to compile."""
    environment = _templates()
    threading.Thread(target=lambda: list(map(environment.get_template, templates))).start()


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("nephroloop.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"colour": colour_of, "figure": _figure, "svg_path": _svg_path}
    templates.filters["css_text"] = _css_text
    templates.tests["a"] = is_a
    return templates


def _figure(value: Any) -> str:
    """A table's cell."""
    if isinstance(value, list | tuple):
        return " to ".join(map(_figure, value))
    if isinstance(value, float):
        return f"{value:.3g}" if abs(value) < 1000 else f"{value:,.0f}"
    return "–" if value is None else str(value)


def _css_text(text: str) -> str:
    """For a string in a style sheet, where HTML's escapes do not apply."""
    return "".join(c if c.isascii() and c.isalnum() else f"\\{ord(c):06x}" for c in text)


def jpeg_url(pixels: np.ndarray) -> str:
    _, jpeg = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()


def _svg_path(outline: Geometry) -> str:
    is_ring = isinstance(outline, Polygon) and not shapely.get_num_interior_rings(outline)
    rings = [outline] if is_ring else shapely.get_rings(shapely.get_parts(outline))
    numbers = (shapely.get_coordinates(ring).round().astype(int).ravel() for ring in rings)
    texts = (orjson.dumps(own, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] for own in numbers)
    return b"".join(b"M%bZ" % text for text in texts).decode()
