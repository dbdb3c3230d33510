"""Label masks, inward: pictures with 0 for background, 1 for the first class, and so on."""

import io
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np
import shapely
from PIL.PngImagePlugin import PngImageFile
from shapely import Geometry, Polygon

from nephroloop.annotations.class_map import ClassMap
from nephroloop.annotations.classes import (
    BACKGROUND,
    CORTEX,
    COUNTABLE_LAYERS,
    IGNORE,
    OTHER,
    REVIEWED,
    is_a,
    is_unmapped,
    layer_of,
)
from nephroloop.annotations.formats.elements import shapes_from
from nephroloop.annotations.formats.fit import copy_step
from nephroloop.annotations.formats.limits import MAX_MASK_PIXELS, check_shapes, check_vertices
from nephroloop.annotations.formats.mask_pixels import BLACK, WHITE, read_pixels
from nephroloop.annotations.formats.mask_writer import NOTE_KEY, MaskNote, objects_in
from nephroloop.annotations.geometry import as_one, checked, scaled
from nephroloop.annotations.layer import Layer, Shape, plain_layer
from nephroloop.annotations.tracing import outlines_by_value, tiles_of
from nephroloop.errors import LabelError
from nephroloop.options.choices import CLASS_MAP_FILE
from nephroloop.slides.slide import Slide

logger = logging.getLogger(__name__)

PNG_START = b"\x89PNG"
_SPECK_SHARE, _SPECK_REACH = 0.01, 0.25


def from_mask(
    source: str, content: bytes, class_map: ClassMap, usual: Sequence[str], slide: Slide | None
) -> list[Layer]:
    """A mask may be a reduced copy of the slide.

    Its classes are the map's, or else those that we wrote into it, or else the `usual` ones.
    """
    with PngImageFile(io.BytesIO(content)) as image:
        if image.width * image.height > MAX_MASK_PIXELS:
            raise LabelError(source, "has over 16,384² pixels. Save a reduced copy of the mask.")
        note = msgspec.json.decode(image.info.get(NOTE_KEY, "{}"), type=MaskNote)
        values, names = read_pixels(image, content)
        order = class_map.order or note.classes or usual
        shapes = objects_in(image, note, values) if list(order) == list(note.classes) else None
    if shapes is None:
        classes = _classes(source, names, order, ClassMap() if note.classes else class_map)
        if WHITE not in class_map.pairs:
            _check_not_inverted(source, values, names, classes)
        step = note.step or _step(source, values, slide)
        shapes = [
            # Pixels cannot say which outlines a person drew, so none counts as manual.
            Shape(scaled(outline, step), group, by_model=note.awaits_review and group != IGNORE)
            for group, outline in _outlines(source, values, classes)
        ]
    for mark in checked(shapely.from_geojson(note.reviewed)):
        shapes += shapes_from(mark, REVIEWED)
    name = note.layer or (layer_of(class_map.class_of(order[0])) if order else "") or ""
    held = {layer_of(shape.group) for shape in shapes} - {None}
    if held and name not in held and not (note.layer or class_map.order):
        name = ""  # The map has named its values, so it says nothing of the usual layer.
    return [plain_layer(name, shapes, note.awaits_review)]


def _classes(
    source: str, names: Mapping[int, str], order: Sequence[str], class_map: ClassMap
) -> dict[int, str]:
    """The class of each value but the background's."""
    present = set(names.values())
    meant = {BLACK: BACKGROUND} | {str(number): name for number, name in enumerate(order, 1)}
    colours = {name for name in present if name.startswith("#")}
    if len(colours) == 1 and present - colours == {WHITE}:
        meant[WHITE] = BACKGROUND
    painted = {name for name in present if meant.get(name) != BACKGROUND}
    if order and len(painted) == 1 and painted <= {WHITE, "65535", *colours} - meant.keys():
        meant |= dict.fromkeys(painted, order[0])
    elif not colours:
        meant.setdefault(WHITE, IGNORE)  # As in Pascal VOC, which labelme and others follow.
    for name in present:
        group = class_map.class_of(name)
        by_wildcard = name not in class_map.pairs
        if not is_unmapped(group) and not (by_wildcard and (name == BLACK or is_a(group, OTHER))):
            meant[name] = group
    if unknown := sorted(present - meant.keys()):
        raise LabelError(source, _unknown_values(unknown, order))
    classes = {value: class_map.class_of(meant[name]) for value, name in names.items()}
    return {value: group for value, group in classes.items() if meant[names[value]] != BACKGROUND}


def _unknown_values(unknown: Sequence[str], order: Sequence[str]) -> str:
    first = unknown[0]
    problem = f"is in colour ({first})" if first.startswith("#") else f"has the value {first}"
    others = f" and {len(unknown) - 1} more" * (len(unknown) > 1)
    usual = ", ".join(f"{value} for {name}" for value, name in enumerate(order, 1))
    return (
        f"{problem}{others}. A mask's values are 0 for background, {usual} and 255 to ignore. Name "
        f"any other in {CLASS_MAP_FILE} or with --classes, as in '{first}=glomerulus', or "
        "'*=glomerulus' if each object has its own value. Edges must not be smoothed."
    )


def _check_not_inverted(
    source: str, values: np.ndarray, names: Mapping[int, str], classes: Mapping[int, str]
) -> None:
    corner, *others = values[:: max(1, len(values) - 1), :: max(1, values.shape[1] - 1)].flat
    is_framed = set(others) == {corner} and layer_of(classes.get(corner, "")) in COUNTABLE_LAYERS
    if is_framed and names[corner] == WHITE and len(classes) == 1 < len(names):
        raise LabelError(
            source,
            "is white in every corner, so its objects may be the black parts. If they are, give "
            f"--classes '0={classes[corner]},255={BACKGROUND}'; if not, '255={classes[corner]}'.",
        )


def _step(source: str, values: np.ndarray, slide: Slide | None) -> float:
    if not slide:
        logger.warning("%s is taken to be at full resolution. If it is not, give --slide.", source)
    return copy_step(source, values.shape[1], values.shape[0], slide) if slide else 1


def _outlines(
    source: str, values: np.ndarray, classes: Mapping[int, str]
) -> list[tuple[str, Geometry]]:
    tiles = (values[tile.slices] for tile in tiles_of(values))
    check_vertices(source, sum(int(np.count_nonzero(tile[1:] != tile[:-1])) for tile in tiles))
    numbers = np.zeros(np.iinfo(values.dtype).max + 1, np.uint16)
    numbers[list(classes)] = range(1, len(classes) + 1)
    groups = list(classes.values())
    found: dict[str, list[Polygon]] = defaultdict(list)
    for number, outlines in outlines_by_value(values, numbers).items():
        found[groups[number - 1]] += outlines
    check_shapes(source, sum(map(len, found.values())))
    if "cortex" in found and found.keys() - {"cortex", "medulla", IGNORE}:
        found["cortex"] = _with_contents(values, classes, found["cortex"] + found.get("ifta", []))
    return [
        (group, outline)
        for group, own in found.items()
        for outline in (_with_specks(own) if layer_of(group) in COUNTABLE_LAYERS else own)
    ]


def _with_contents(
    values: np.ndarray, classes: Mapping[int, str], cortex: Sequence[Polygon]
) -> list[Polygon]:
    """A pixel has one value, so the cortex is also what lies in it, such as scar and glomeruli."""
    may_be = np.zeros(np.iinfo(values.dtype).max + 1, np.uint8)
    for value, group in classes.items():
        may_be[value] = group == "cortex" or layer_of(group) not in (None, CORTEX)
    tree = shapely.STRtree(shapely.point_on_surface(cortex))
    return [p for p in outlines_by_value(values, may_be)[1] if len(tree.query(p, "intersects"))]


def _with_specks(regions: Sequence[Polygon]) -> list[Geometry]:
    """A few pixels beside an object of their class, as a wand leaves, are a part of it."""
    areas, tree = shapely.area(regions), shapely.STRtree(regions)
    parts = {index: [region] for index, region in enumerate(regions)}
    reach, specks = (
        _SPECK_REACH * np.sqrt(areas),
        np.flatnonzero(areas < _SPECK_SHARE * areas.max()),
    )
    for speck in specks[areas[specks].argsort()].tolist():
        near = tree.query(regions[speck], "dwithin", reach.max())
        near = near[areas[speck] < _SPECK_SHARE * areas[near]]
        gaps = shapely.distance(regions[speck], tree.geometries[near])
        if len(near) and gaps.min() <= reach[host := near[gaps.argmin()]]:
            parts[host] += parts.pop(speck)
    return [as_one(own) for own in parts.values()]
