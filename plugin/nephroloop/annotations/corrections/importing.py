"""Join a lab's existing outlines to what a slide already has."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import shapely

from nephroloop.annotations.class_map import with_mapped_names
from nephroloop.annotations.classes import IMPORTED, is_unmapped, name_key
from nephroloop.annotations.corrections.precedence import is_same_object, yield_to_corrections
from nephroloop.annotations.corrections.rerun import next_round
from nephroloop.annotations.layer import History, Layer, Shape, keyed


def with_imported(current: Sequence[Layer], imported: Layer, is_complete: bool) -> Layer | None:
    """The next round of that layer, or None if the file changes nothing.

    Imported outlines count as manual, and each replaces an earlier version of its object. If they
    are complete, the model's outlines are dropped, and so are those of their classes from an
    earlier import. One that was imported before and has since been deleted or reshaped does not
    come back.
    """
    key = name_key(imported.name)
    before = next((layer for layer in current if name_key(layer.name) == key), None)
    base = with_mapped_names(before) if before else replace(imported, shapes=(), history=None)
    history, own = base.history or History(), imported.keys
    known = base.keys | {shape.key for shape in history.rejected}
    new = {
        s.key: s.with_details(element=None) for s in keyed(imported.shapes) if s.key not in known
    }
    objects = [shape for shape in new.values() if shape.is_object]
    proposed = [shape for shape in base.shapes if shape.by_model]
    manual = [shape for shape in base.shapes if not shape.by_model]
    outdated = _replaced(manual, objects) if base.is_countable else set()
    origin = base.origin
    if is_complete:
        proposed = [shape for shape in proposed if shape.key in own]
        # Only what was drawn in the viewer has an author.
        outdated |= {s.key for s in manual if s.group in imported.groups and not s.made}
        origin = origin and replace(origin, region=None)
    elif origin:
        proposed = yield_to_corrections(proposed, origin, objects)
    shapes = (*proposed, *(s for s in manual if s.key in own or s.key not in outdated))
    if before and not new and len(shapes) == len(base.shapes) and origin == base.origin:
        return None
    return next_round(replace(base, shapes=(*shapes, *new.values()), origin=origin))


def _replaced(earlier: Sequence[Shape], objects: Sequence[Shape]) -> set[str]:
    tree = shapely.STRtree([shape.geometry for shape in objects])
    return {
        shape.key
        for shape in earlier
        if shape.is_object
        and any(
            is_same_object(shape.geometry, objects[i].geometry) for i in tree.query(shape.geometry)
        )
    }


def without_remapped(current: Sequence[Layer], incoming: Sequence[Layer]) -> list[Layer]:
    """The next round of each other layer that holds `incoming` outlines under unmapped names.

    Those are left from reading the same file before its names were mapped.
    """
    names = {name_key(layer.name) for layer in incoming}
    others = [
        m for m in current if name_key(m.name) not in names and any(map(is_unmapped, m.groups))
    ]
    outlines = set(_outline_keys(s for layer in incoming for s in layer.shapes)) if others else ()
    rounds = []
    for layer in others:
        pairs = zip(layer.shapes, _outline_keys(layer.shapes), strict=True)
        left = tuple(s for s, key in pairs if not (is_unmapped(s.group) and key in outlines))
        if len(left) < len(layer.shapes):
            rounds.append(next_round(replace(layer, shapes=left)))
    return rounds


def _outline_keys(shapes: Iterable[Shape]) -> list[str]:
    return [shape.key for shape in keyed(Shape(shape.geometry, "") for shape in shapes)]


def joined(layers: Sequence[Layer]) -> list[Layer]:
    """One layer of each name, from several files. Classes that are in no layer get one."""
    by_name: dict[str, Layer] = {}
    for layer in (replace(layer, name=layer.name or IMPORTED) for layer in layers):
        first = by_name.get(name_key(layer.name), replace(layer, shapes=()))
        by_name[name_key(layer.name)] = replace(first, shapes=first.shapes + layer.shapes)
    return list(by_name.values())
