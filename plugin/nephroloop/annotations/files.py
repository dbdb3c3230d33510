"""Read a label file of any format."""

import json
from collections.abc import Sequence
from pathlib import Path

from nephroloop.annotations.dsa import from_dsa
from nephroloop.annotations.elements import MALFORMED
from nephroloop.annotations.geojson import from_geojson, is_geojson
from nephroloop.annotations.imagescope import from_imagescope
from nephroloop.annotations.layer import Layer, sort_into_layers
from nephroloop.annotations.mask import from_mask
from nephroloop.annotations.standing import standing_layers
from nephroloop.annotations.vocabulary import GLOMERULI, classes_of
from nephroloop.errors import LabelError

LABEL_SUFFIXES = (".geojson", ".json", ".xml", ".mask.png")


def read_layers(
    path: str | Path,
    mask_classes: Sequence[str] = classes_of(GLOMERULI),
    slide_size: tuple[int, int] | None = None,
) -> list[Layer]:
    """The layers in DSA JSON, QuPath GeoJSON, ImageScope XML or a PNG mask.

    A mask needs its classes in the order of its values, and the slide's (width, height) if it is
    smaller than the slide.
    """
    path = Path(path)
    if not path.is_file():
        raise LabelError(path, "does not exist. Check its name and folder.")
    try:
        return _read(path, mask_classes, slide_size)
    except (*MALFORMED, OSError, SyntaxError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise LabelError(
            path,
            f"cannot be read as labels ({cause}). "
            "Export it again as DSA JSON, QuPath GeoJSON, ImageScope XML or a PNG mask.",
        ) from error


def _read(path: Path, mask_classes: Sequence[str], size: tuple[int, int] | None) -> list[Layer]:
    suffix = path.suffix.lower()
    if suffix == ".png":
        return from_mask(path, mask_classes, size)
    if suffix == ".xml":
        return sort_into_layers(from_imagescope(str(path), path.read_bytes()))
    document = json.loads(path.read_bytes())
    if is_geojson(document):
        return sort_into_layers(from_geojson(str(path), document))
    annotations = from_dsa(str(path), document)
    if any(annotation.posted or annotation.is_unrecorded for annotation in annotations):
        return standing_layers(str(path), from_dsa(str(path), document, as_labels=False))
    return sort_into_layers(Layer(annotation.name, annotation.shapes) for annotation in annotations)
