"""Read and write a label file of any format."""

import io
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse

from defusedxml import DefusedXmlException, ElementTree
from shapely import LineString

from nephroloop.annotations.class_map import ClassMap, with_mapped_names
from nephroloop.annotations.classes import (
    GLOMERULI,
    REVIEWED,
    classes_of,
    layer_name,
    mask_classes_of,
)
from nephroloop.annotations.collector import collector_paused
from nephroloop.annotations.corrections.current_layers import current_layers
from nephroloop.annotations.corrections.routing import rated_layer
from nephroloop.annotations.formats import asap
from nephroloop.annotations.formats.coco import from_coco, is_coco
from nephroloop.annotations.formats.detection import refuse_other_json, refuse_other_xml, unpacked
from nephroloop.annotations.formats.dsa import check_whole, from_dsa, holds_proposals, to_dsa_file
from nephroloop.annotations.formats.elements import (
    decimal,
    explained,
    with_marks_apart,
    with_marks_shared,
)
from nephroloop.annotations.formats.fit import check_fit, check_stated_scale
from nephroloop.annotations.formats.geojson import from_geojson, is_geojson, to_geojson
from nephroloop.annotations.formats.imagescope import from_imagescope, to_imagescope
from nephroloop.annotations.formats.json_text import encoded, parse_json
from nephroloop.annotations.formats.labelme import from_labelme, is_labelme
from nephroloop.annotations.formats.limits import MAX_XML_DEPTH, check_size, check_vertices
from nephroloop.annotations.formats.mask import PNG_START, from_mask
from nephroloop.annotations.formats.mask_writer import to_mask
from nephroloop.annotations.formats.slide_stamp import check_fingerprints, fingerprints_in, stamped
from nephroloop.annotations.formats.text import check_decoded, decoded
from nephroloop.annotations.layer import Layer, sort_into_layers
from nephroloop.annotations.slide_layers import Layers, checked_layers
from nephroloop.errors import LabelError
from nephroloop.saving import as_path, save_keeping
from nephroloop.slides.files import SlideLike, open_slide
from nephroloop.slides.slide import Slide

logger = logging.getLogger(__name__)

_WRITTEN_SUFFIXES = (".geojson", ".json", ".xml", ".mask.png")
LABEL_SUFFIXES = (*_WRITTEN_SUFFIXES, ".annotations", ".geojson.gz", ".json.gz", ".geojson.zip")
_MASK_CLASSES = mask_classes_of(GLOMERULI)


def read_layers(
    path: str | Path,
    classes: Sequence[str] | Mapping[str, str] = (),
    slide: SlideLike | None = None,
    mask_classes: Sequence[str] = _MASK_CLASSES,
    *,
    um_per_px: float | None = None,
) -> Layers:
    """Read a label file, and sort its shapes into layers by their classes.

    A lab's own class names are looked up in `nephroloop-classes.txt`, in the file's folder or the
    nearest one above it.

    Args:
        path: DSA, labelme or COCO JSON, GeoJSON, ImageScope, HALO or ASAP XML, or a PNG mask.
        classes: The class that each of the file's names means, as in `{"Normal": "glomerulus"}`.
            Or a list: the classes of a mask's values, or of ImageScope's unnamed layers, in order.
        slide: A path, an array or an open slide. With it, a reduced mask is scaled to the slide,
            and labels that do not fit the slide are refused.
        mask_classes: The classes of a mask's values, if neither `classes` nor the mask says.
        um_per_px: The slide's pixel size, as for `open_slide`.

    Returns:
        A `Layer` for each layer in the file, with its shapes in full-resolution pixels.

    Raises:
        InputError: The file cannot be read, or does not fit the slide.

    Example:
        >>> nephroloop.read_layers("biopsy.geojson", slide="biopsy.svs")["Glomeruli"]
    """
    path = as_path(path, "The label file")
    if not path.is_file():
        raise LabelError(path, "does not exist. Check its name and folder.")
    check_size(path, path.stat().st_size)
    class_map = ClassMap.near(path.parent).with_option(classes)
    slide = None if slide is None else open_slide(slide, um_per_px)
    layers = parse_layers(str(path), path.read_bytes(), class_map, slide, mask_classes)
    return Layers.on(slide, layers)


def parse_layers(
    source: str,
    content: bytes,
    class_map: ClassMap | None = None,
    slide: Slide | None = None,
    mask_classes: Sequence[str] = _MASK_CLASSES,
) -> list[Layer]:
    """As `read_layers`, from a file's name and content."""
    if not content:
        raise LabelError(source, "is empty (0 bytes). Export or copy it again.")
    with explained(source), collector_paused():
        layers = _parse(
            source, unpacked(source, content), class_map or ClassMap(), slide, mask_classes
        )
    check_decoded(source, (group for layer in layers for group in layer.groups))
    if slide:
        check_fit(source, layers, slide)
    return list(map(with_mapped_names, layers))


def _parse(
    source: str,
    content: bytes,
    class_map: ClassMap,
    slide: Slide | None,
    mask_classes: Sequence[str],
) -> list[Layer]:
    if content.startswith(PNG_START):
        usual = mask_classes_of(layer_name(Path(_stem(source)).suffix[1:])) or mask_classes
        return sort_into_layers(from_mask(source, content, class_map, usual, slide))
    if decoded(content[:1024]).lstrip().startswith("<"):
        annotations = _from_xml(source, _parse_xml(source, content), class_map.order, slide)
    elif is_geojson(document := parse_json(source, content)):
        annotations = from_geojson(source, document)
    elif is_labelme(document):
        annotations = from_labelme(source, document, slide)
    elif is_coco(document):
        annotations = from_coco(source, document, slide)
    else:
        refuse_other_json(source, document)
        check_whole(source, document)
        if slide:
            check_fingerprints(source, fingerprints_in(document), slide)
        if holds_proposals(document):
            return current_layers(source, from_dsa(source, document, as_labels=False), class_map)
        annotations = _without_ratings(
            source, [Layer(a.name, a.shapes) for a in from_dsa(source, document)]
        )
    return sort_into_layers(
        replace(own, shapes=class_map.applied(own.shapes, layer_name(own.name)))
        for own in with_marks_apart(annotations)
    )


def _from_xml(source: str, root: Element, order: Sequence[str], slide: Slide | None) -> list[Layer]:
    if root.tag == asap.ROOT_TAG:
        return asap.from_asap(source, root, slide.corner if slide else (0, 0))
    if root.tag != "Annotations":
        refuse_other_xml(source, root)
    if slide:
        check_stated_scale(source, decimal(root.get("MicronsPerPixel") or "0"), slide)
    return from_imagescope(source, root, order)


def _without_ratings(source: str, annotations: list[Layer]) -> list[Layer]:
    """A rater's annotation is read only from a file that has no other version of its layer."""
    kept = []
    for own in annotations:
        others = (other for other in annotations if other is not own)
        if (rated := rated_layer(own.name)) and any(
            rated == (rated_layer(other.name) or layer_name(other.name))
            or not other.groups.isdisjoint(classes_of(rated))
            for other in others
        ):
            logger.warning("%s: %r is one rater's version, and is left out.", source, own.name)
        else:
            kept.append(replace(own, name=rated or own.name))
    return kept


def _stem(mask: str) -> str:
    """It may end in the mask's layer, as x.IFTA does."""
    return mask[: -len(".png")].removesuffix(".mask")


def _parse_xml(source: str, content: bytes) -> Element:
    check_vertices(source, content.count(b"<"))
    depth = 0
    try:  # Entities can be defined only before the root, so the slower parser need go no further.
        next(ElementTree.iterparse(io.BytesIO(content), ("start",)))
    except DefusedXmlException as error:
        raise ValueError("it defines XML entities, which are never expanded") from error
    for event, element in iterparse(io.BytesIO(content), ("start", "end")):
        if (depth := depth + (1 if event == "start" else -1)) > MAX_XML_DEPTH:
            raise ValueError(f"it nests over {MAX_XML_DEPTH} deep")
        root = element
    return root


@collector_paused()
def encode_layers(
    name: str, layers: Sequence[Layer], classes: Sequence[str] = (), slide: Slide | None = None
) -> dict[str, bytes]:
    """Each file's name and content, in the format of `name`. A mask holds only one layer."""
    suffix, layers = Path(name).suffix.lower(), list(map(with_mapped_names, layers))
    _note_lost(name, suffix, layers)
    if suffix == ".json":
        documents = to_dsa_file(layers)
        return {name: encoded([stamped(own, slide) for own in documents] if slide else documents)}
    if suffix == ".geojson":
        return {name: to_geojson(with_marks_shared(layers))}
    if suffix == ".xml":
        return {name: to_imagescope(with_marks_shared(layers))}
    if suffix != ".png":
        raise LabelError(name, f"names no format. End it in {', '.join(_WRITTEN_SUFFIXES)}.")
    masks: dict[str, bytes] = {}
    order = ClassMap().with_option(classes).order
    for layer in layers or [Layer("", ())]:
        word = "".join(filter(str.isalnum, layer.name)) or str(len(masks) + 1)
        own_name = f"{_stem(name)}.{word}.mask.png" if masks else name
        masks[own_name] = to_mask(layer, order, slide.size if slide else None)
    return masks


def _note_lost(name: str, suffix: str, layers: Sequence[Layer]) -> None:
    shapes = (shape for layer in layers for shape in layer.shapes)
    if suffix == ".xml" and (lost := sum(isinstance(s.geometry, LineString) for s in shapes)):
        logger.warning("%s cannot hold %d open lines, which are left out.", name, lost)
    if suffix == ".png":
        lost = sum(
            bool(s.note or s.description or not s.has_area) for s in shapes if s.group != REVIEWED
        )
        if lost:
            logger.warning(
                "%s cannot hold %d notes, points or lines, which are left out.", name, lost
            )


def write_layers(
    path: str | Path,
    layers: Sequence[Layer] | Layer,
    classes: Sequence[str] = (),
    slide: SlideLike | None = None,
    *,
    um_per_px: float | None = None,
) -> list[Path]:
    """Write layers to a label file.

    Args:
        path: Its extension chooses the format: `.json` (DSA), `.geojson` (QuPath), `.xml`
            (ImageScope) or `.mask.png`. A file that is there is first copied to `NAME.before-N`.
        layers: From `segment` or `read_layers`.
        classes: The classes of a mask's values, in order from 1.
        slide: A path, an array or an open slide. It gives a mask its size.
        um_per_px: The slide's pixel size, as for `open_slide`.

    Returns:
        The files written. A mask holds one layer, so each further layer gets a file of its own.

    Example:
        >>> nephroloop.write_layers("biopsy.geojson", nephroloop.segment(slide))
    """
    path = as_path(path, "The label file")
    slide = None if slide is None else open_slide(slide, um_per_px)
    files = encode_layers(path.name, checked_layers(layers), classes, slide)
    for name, content in files.items():
        save_keeping(path.with_name(name), content)
    return [path.with_name(name) for name in files]
