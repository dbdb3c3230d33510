"""Bring label files into a slide's store, and write its layers out as label files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nephroloop.annotations.corrections.importing import joined, with_imported, without_remapped
from nephroloop.annotations.formats.files import encode_layers, parse_layers
from nephroloop.annotations.formats.imagescope import UNNAMED
from nephroloop.annotations.layer import Layer
from nephroloop.errors import LabelError
from nephroloop.options.transfer import ExportOptions
from nephroloop.plurals import counted
from nephroloop.workflows.store import Store, required_layers


@dataclass(frozen=True)
class ImportedLayer:
    slide: str
    layer: str
    outlines: int
    is_new: bool
    """False if the slide had all of them already."""

    def __str__(self) -> str:
        again = "" if self.is_new else ", all there already"
        return f"{self.slide}, {self.layer}: {counted(self.outlines, 'outline')}{again}."


def import_labels(
    store: Store, files: Iterable[tuple[str, bytes]], classes: Sequence[str], is_complete: bool
) -> list[ImportedLayer]:
    """Join the outlines of `files`, each a name and its content, to those that the slide has."""
    layers: list[Layer] = []
    class_map = store.class_map.with_option(classes)
    for name, content in files:
        own = parse_layers(name, content, class_map, store.slide)
        if any(shape.group.startswith(UNNAMED) for layer in own for shape in layer.shapes):
            raise LabelError(
                name, "has layers with no name. Give their classes, in order, in Classes."
            )
        layers += own
    layers = joined(layers)
    with store.writing():
        current = store.layers()
        merged = [with_imported(current, layer, is_complete) for layer in layers]
        store.add_layers([*filter(None, merged), *without_remapped(current, layers)])
        store.mark_reviewed([layer.name for layer in layers if is_complete])
    return [
        ImportedLayer(store.name, layer.name, len(layer.objects), is_new=new is not None)
        for layer, new in zip(layers, merged, strict=True)
    ]


def exported_labels(store: Store, file_format: str, classes: Sequence[str]) -> dict[str, bytes]:
    """Each file's name and content, for one of `ExportOptions.SUFFIXES`."""
    name = store.name.replace("/", "_") + ExportOptions.SUFFIXES[file_format]
    return encode_layers(name, required_layers(store), classes, store.slide)
