"""A slide's layers, as Python's users get them and give them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, SupportsIndex, overload

from nephroloop.annotations.classes import layer_name, name_key
from nephroloop.annotations.layer import Layer
from nephroloop.annotations.views import ObjectViews
from nephroloop.errors import InputError, NotFoundError
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.slides.slide import Slide
from nephroloop.slides.source import SlideSource


class Layers(ObjectViews, list[Layer]):
    """A slide's layers, as a list that you can also index by a layer's name, ignoring case.

    Example:
        >>> glomeruli = nephroloop.segment("biopsy.svs")["Glomeruli"]
    """

    @classmethod
    def on(
        cls, slide: Slide | None, layers: Iterable[Layer], options: ScoreOptions | None = None
    ) -> "Layers":
        """The layers, each with its way back to the slide."""
        source = SlideSource.of(slide, options) if slide else None
        return cls(replace(layer, source=source) for layer in layers)

    @property
    def names(self) -> list[str]:
        """The layers' names, in order."""
        return [layer.name for layer in self]

    def get(self, name: str) -> Layer | None:
        """Return the layer of that name, or None if there is none."""
        key = name_key(layer_name(name))
        return next((layer for layer in self if name_key(layer.name) == key), None)

    @overload
    def __getitem__(self, key: SupportsIndex | str) -> Layer: ...
    @overload
    def __getitem__(self, key: slice) -> "Layers": ...
    def __getitem__(self, key: SupportsIndex | str | slice) -> "Layer | Layers":
        if isinstance(key, slice):
            return Layers(super().__getitem__(key))
        if not isinstance(key, str):
            return super().__getitem__(key)
        if (layer := self.get(key)) is None:
            raise NotFoundError(
                f"The layer {key!r}",
                f"is not among these: {', '.join(self.names) or 'none'}. To find every layer, "
                "give segment layers='all'.",
            )
        return layer

    def __contains__(self, item: object) -> bool:
        return self.get(item) is not None if isinstance(item, str) else super().__contains__(item)

    def __repr__(self) -> str:
        return f"<Layers: {', '.join(f'{m.name} ({len(m):,})' for m in self) or 'none'}>"

    def _layers(self) -> Sequence[Layer]:
        return self

    def _ipython_key_completions_(self) -> list[str]:
        return self.names


def checked_layers(layers: Any) -> Layers:
    """From what a user gave: one layer, or several."""
    given = (
        list(layers) if isinstance(layers, Iterable) and not isinstance(layers, Layer) else [layers]
    )
    for wrong in (item for item in given if not isinstance(item, Layer)):
        raise InputError(
            "layers", f"holds a {type(wrong).__name__}. Give what segment or read_layers returned."
        )
    return Layers(given)
