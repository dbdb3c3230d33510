"""Join a lab's existing outlines to what a slide already has."""

from collections.abc import Sequence
from dataclasses import replace

from nephroloop.annotations.classes import name_key
from nephroloop.annotations.corrections.precedence import yield_to_corrections
from nephroloop.annotations.layer import History, Layer, keyed

_OTHERS = "Imported"


def with_imported(current: Sequence[Layer], imported: Layer, is_complete: bool) -> Layer | None:
    """The next round of that layer, or None if the file adds nothing.

    Imported outlines count as manual. If they are complete, the model's are dropped. One
    that was imported before and has since been deleted or reshaped does not come back.
    """
    key = name_key(imported.name)
    before = next((layer for layer in current if name_key(layer.name) == key), None)
    base = before or replace(imported, shapes=(), history=None)
    history = base.history or History()
    known = base.keys | {shape.key for shape in history.rejected}
    new = {s.key: replace(s, element=None) for s in keyed(imported.shapes) if s.key not in known}
    proposed = [shape for shape in base.shapes if shape.by_model]
    if is_complete and not history.reviewed:
        own = imported.keys
        kept = [shape for shape in proposed if shape.key in own]
    elif base.origin:
        kept = yield_to_corrections(proposed, base.origin, [s for s in new.values() if s.is_object])
    else:
        kept = proposed
    origin = base.origin
    if is_complete and origin:
        origin = replace(origin, region=None)
    if before and not new and len(kept) == len(proposed) and origin == base.origin:
        return None
    manual = [shape for shape in base.shapes if not shape.by_model]
    history = replace(history, round=history.round + 1)
    return replace(base, shapes=(*kept, *manual, *new.values()), origin=origin, history=history)


def joined(layers: Sequence[Layer]) -> list[Layer]:
    """One layer of each name, from several files. Classes that are in no layer get one."""
    by_name: dict[str, Layer] = {}
    for layer in (replace(layer, name=layer.name or _OTHERS) for layer in layers):
        first = by_name.get(name_key(layer.name), replace(layer, shapes=()))
        by_name[name_key(layer.name)] = replace(first, shapes=first.shapes + layer.shapes)
    return list(by_name.values())
