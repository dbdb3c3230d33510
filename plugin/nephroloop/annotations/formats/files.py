"""Read and write a label file of any format."""

import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import orjson
import shapely
from defusedxml import DefusedXmlException, ElementTree

from nephroloop.annotations.classes import GLOMERULI, class_name, classes_of, layer_name
from nephroloop.annotations.corrections.current_layers import current_layers
from nephroloop.annotations.formats import asap
from nephroloop.annotations.formats.dsa import from_dsa, holds_proposals, to_dsa_file
from nephroloop.annotations.formats.elements import explained
from nephroloop.annotations.formats.geojson import from_geojson, is_geojson, to_geojson
from nephroloop.annotations.formats.imagescope import from_imagescope, to_imagescope
from nephroloop.annotations.formats.labelme import from_labelme, is_labelme
from nephroloop.annotations.formats.limits import MAX_XML_DEPTH, check_size, check_vertices
from nephroloop.annotations.formats.mask import from_mask, to_mask
from nephroloop.annotations.formats.slide_stamp import check_fingerprints, fingerprints_in, stamped
from nephroloop.annotations.layer import Layer, sort_into_layers
from nephroloop.errors import LabelError
from nephroloop.plurals import counted
from nephroloop.saving import save
from nephroloop.slides.slide import Slide

LABEL_SUFFIXES = (".geojson", ".json", ".xml", ".mask.png")
_MASK_CLASSES = classes_of(GLOMERULI)


def read_layers(
    path: str | Path,
    classes: Sequence[str] = (),
    slide: Slide | None = None,
    mask_classes: Sequence[str] = _MASK_CLASSES,
) -> list[Layer]:
    """Read a label file, and sort its shapes into layers by their classes.

    Args:
        path: DSA JSON, QuPath GeoJSON, ImageScope or ASAP XML, labelme JSON or a PNG mask.
        classes: The classes of a mask's values, or of ImageScope's unnamed layers, in order.
        slide: From `open_slide`. With it, a reduced mask is scaled to the slide, and labels that
            do not fit the slide are refused.
        mask_classes: The classes of a mask's values, if neither `classes` nor the mask says.

    Returns:
        A `Layer` for each layer in the file, with its shapes in full-resolution pixels.

    Raises:
        InputError: The file cannot be read, or does not fit the slide.

    Example:
        >>> layers = nephroloop.read_layers("biopsy.geojson", slide=slide)
        >>> {layer.name: len(layer.objects) for layer in layers}
    """
    path = Path(path)
    if not path.is_file():
        raise LabelError(path, "does not exist. Check its name and folder.")
    check_size(path, path.stat().st_size)
    return parse_layers(str(path), path.read_bytes(), classes, slide, mask_classes)


def parse_layers(
    source: str,
    content: bytes,
    classes: Sequence[str] = (),
    slide: Slide | None = None,
    mask_classes: Sequence[str] = _MASK_CLASSES,
) -> list[Layer]:
    """As `read_layers`, from a file's name and content."""
    if not content:
        raise LabelError(source, "is empty (0 bytes). Export or copy it again.")
    with explained(source):
        layers = _parse(source, content, tuple(map(class_name, classes)), slide, mask_classes)
    if slide:
        _check_fit(source, layers, slide)
    return layers


def _parse(
    source: str,
    content: bytes,
    classes: Sequence[str],
    slide: Slide | None,
    mask_classes: Sequence[str],
) -> list[Layer]:
    suffix = Path(source).suffix.lower()
    if suffix == ".png":
        usual = classes_of(layer_name(Path(_stem(source)).suffix[1:])) or mask_classes
        return from_mask(source, content, classes, usual, slide.size if slide else None)
    if suffix == ".xml":
        root = _parse_xml(source, content)
        if root.tag == asap.ROOT_TAG:
            return sort_into_layers(asap.from_asap(source, root, slide.corner if slide else (0, 0)))
        return sort_into_layers(from_imagescope(source, root, classes))
    document = parse_json(source, content)
    if is_geojson(document):
        return sort_into_layers(from_geojson(source, document))
    if is_labelme(document):
        return sort_into_layers(from_labelme(source, document, slide.width if slide else None))
    if slide:
        check_fingerprints(source, fingerprints_in(document), slide)
    if holds_proposals(document):
        return current_layers(source, from_dsa(source, document, as_labels=False))
    return sort_into_layers(Layer(a.name, a.shapes) for a in from_dsa(source, document))


def _stem(mask: str) -> str:
    """It may end in the mask's layer, as x.IFTA does."""
    return mask[: -len(".png")].removesuffix(".mask")


def parse_json(source: str, content: bytes) -> Any:
    """Parsed, a file takes twenty times its size, so its vertices are first counted roughly."""
    check_vertices(source, max(content.count(b"["), content.count(b"{"), content.count(b",") // 4))
    document = json.loads(content)
    orjson.dumps([[[document]]])  # Refuse now what could not be written back.
    return document


def _parse_xml(source: str, content: bytes) -> Element:
    check_vertices(source, content.count(b"<"))
    depth = 0
    try:
        for event, _ in (parser := ElementTree.iterparse(io.BytesIO(content), ("start", "end"))):
            if (depth := depth + (1 if event == "start" else -1)) > MAX_XML_DEPTH:
                raise ValueError(f"it nests over {MAX_XML_DEPTH} deep")
    except DefusedXmlException as error:
        raise ValueError("it defines XML entities, which are never expanded") from error
    return parser.root


def _check_fit(source: str, layers: Sequence[Layer], slide: Slide) -> None:
    outlines = [shape.geometry for layer in layers for shape in layer.objects]
    outside = shapely.disjoint(shapely.box(0, 0, *slide.size), outlines).sum()
    sizes = {layer.origin.slide_size for layer in layers if layer.origin} - {slide.size, (0, 0)}
    if sizes or outside > len(outlines) / 2:
        problem = (
            "was made for a slide of another size than"
            if sizes
            else f"has {counted(outside, 'shape')} outside"
        )
        raise LabelError(
            source,
            f"{problem} {slide.name} ({slide.width} x {slide.height}). "
            "Labels must be in this slide's full-resolution pixels.",
        )


def encode_layers(
    name: str, layers: Sequence[Layer], classes: Sequence[str] = (), slide: Slide | None = None
) -> dict[str, bytes]:
    """Each file's name and content, in the format of `name`. A mask holds only one layer."""
    suffix = Path(name).suffix.lower()
    if suffix == ".json":
        documents = to_dsa_file(layers)
        return {
            name: orjson.dumps([stamped(own, slide) for own in documents] if slide else documents)
        }
    if suffix == ".geojson":
        return {name: orjson.dumps(to_geojson(layers))}
    if suffix == ".xml":
        return {name: to_imagescope(layers)}
    if suffix != ".png":
        raise LabelError(name, f"names no format. End it in {', '.join(LABEL_SUFFIXES)}.")
    masks: dict[str, bytes] = {}
    for layer in layers or [Layer("", ())]:
        word = "".join(filter(str.isalnum, layer.name)) or str(len(masks) + 1)
        own_name = f"{_stem(name)}.{word}.mask.png" if masks else name
        masks[own_name] = to_mask(
            layer, tuple(map(class_name, classes)), slide.size if slide else None
        )
    return masks


def write_layers(
    path: str | Path,
    layers: Sequence[Layer],
    classes: Sequence[str] = (),
    slide: Slide | None = None,
) -> list[Path]:
    """Write layers to a label file.

    Args:
        path: Its extension chooses the format: `.json` (DSA), `.geojson` (QuPath), `.xml`
            (ImageScope) or `.mask.png`.
        layers: From `segment` or `read_layers`.
        classes: The classes of a mask's values, in order from 1.
        slide: From `open_slide`. It gives a mask its size.

    Returns:
        The files written. A mask holds one layer, so each further layer gets a file of its own.

    Example:
        >>> nephroloop.write_layers("biopsy.geojson", nephroloop.segment(slide))
    """
    path = Path(path)
    files = encode_layers(path.name, layers, classes, slide)
    for name, content in files.items():
        save(path.with_name(name), content)
    return [path.with_name(name) for name in files]
