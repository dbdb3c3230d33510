"""Layers as a notebook wants them: a DataFrame, GeoJSON, a plot, masks and crops."""

import io
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from nephroloop.annotations.classes import classes_of
from nephroloop.annotations.geometry import rasterise
from nephroloop.errors import InputError
from nephroloop.slides.arrays import box_of, boxes_around, step_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from nephroloop.annotations.layer import Layer, Shape
    from nephroloop.slides.box import Box
    from nephroloop.slides.slide import Slide
    from nephroloop.slides.source import SlideSource

_COLUMNS = "slide", "layer", "class", "x_um", "y_um", "area_um2", "confidence", "geometry"
_MARGIN_UM = 20.0


class ObjectViews:
    """What one layer and a slide's list of layers both offer."""

    def _layers(self) -> Sequence["Layer"]:
        raise NotImplementedError

    def _source(self) -> "SlideSource":
        for layer in self._layers():
            if layer.source:
                return layer.source
        raise InputError("These outlines", "have no slide. Give read_layers one, as slide=.")

    @property
    def slide(self) -> "Slide":
        """The slide that the outlines lie on."""
        return self._source().open()

    def to_dataframe(self) -> "DataFrame":
        """Make a table with a row for each object. `nephroloop.measure` gives many more columns.

        Returns:
            The columns `slide`, `layer`, `class`, `x_um`, `y_um`, `area_um2`, `confidence` and
            `geometry`. The last is the shapely outline, in full-resolution pixels.

        Example:
            >>> layers.to_dataframe().groupby("class").area_um2.median()
        """
        import pandas

        rows = [row for layer in self._layers() for row in _rows(layer)]
        numbers = dict.fromkeys(("x_um", "y_um", "area_um2", "confidence"), float)
        return pandas.DataFrame(rows, columns=_COLUMNS).astype(numbers)

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        """The objects as GeoJSON features, for `geopandas.GeoDataFrame.from_features`."""
        features = [
            {
                "type": "Feature",
                "geometry": row.pop("geometry").__geo_interface__,
                "properties": row,
            }
            for layer in self._layers()
            for row in _rows(layer)
        ]
        return {"type": "FeatureCollection", "features": features}

    def plot(self, region: Sequence[float] | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the outlines on the slide, with matplotlib.

        Args:
            region: Left, top, width and height, in full-resolution pixels. By default, all of it.
            ax: The axes to draw on. By default, those of a new figure.

        Returns:
            The axes. Their coordinates are full-resolution pixels, like the outlines'.

        Example:
            >>> layers.plot().figure.savefig("biopsy.svg")
        """
        from nephroloop.annotations.plotting import draw_layers, new_axes

        return draw_layers(ax or new_axes(is_shown=True), self._layers(), region)

    def _repr_png_(self) -> bytes:
        from nephroloop.annotations.plotting import new_axes

        axes, content = self.plot(ax=new_axes(is_shown=False)), io.BytesIO()
        axes.figure.figure.savefig(content, format="png", bbox_inches="tight")
        return content.getvalue()


class LayerViews(ObjectViews):
    """Masks and crops are of one layer, whose classes exclude each other."""

    def _layer(self) -> "Layer":
        return self._layers()[0]

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the layer's classes, in the order of the values of `mask`."""
        layer = self._layer()
        usual = layer.origin.classes if layer.origin else classes_of(layer.name)
        return tuple(dict.fromkeys((*usual, *sorted({shape.group for shape in layer.objects}))))

    def mask(
        self,
        um_per_px: float | None = None,
        region: Sequence[float] | None = None,
        *,
        by_object: bool = False,
    ) -> np.ndarray:
        """Make a label image that lines up exactly with `slide.to_array(um_per_px, region)`.

        Args:
            um_per_px: The size of the mask's pixels. By default, the slide's own.
            region: Left, top, width and height, in full-resolution pixels. By default, all of it.
            by_object: Give each object its own value, instead of each class.

        Returns:
            Unsigned integers, with the shape (height, width). 0 is background, and n stands for
            `classes[n - 1]`, or with `by_object` for `objects[n - 1]`.

        Example:
            >>> is_glomerulus = layers["Glomeruli"].mask(um_per_px=4) > 0
        """
        source, objects, classes = self._source(), self._layer().objects, self.classes
        step = step_of(um_per_px, source.scale.um_per_px)
        box = box_of(region, source.size, step)
        most = len(objects if by_object else classes)
        values = np.zeros((box.height, box.width), np.min_scalar_type(most))
        # A person's shape lies over a model's.
        for number, shape in sorted(enumerate(objects, 1), key=lambda own: not own[1].by_model):
            near = _boxes([shape], 0, step, clip=box)[0]
            if not near.is_empty:
                value = number if by_object else classes.index(shape.group) + 1
                values[near.within(box)][rasterise([shape.geometry], near, step)] = value
        return values

    def crops(
        self, um_per_px: float | None = None, margin_um: float = _MARGIN_UM
    ) -> list[np.ndarray]:
        """Cut a picture of each object from the slide, in the order of `objects`.

        Args:
            um_per_px: The size of the pictures' pixels. By default, the slide's own.
            margin_um: How much tissue to show around the object, in micrometres.

        Returns:
            A list of RGB arrays of uint8, each with the shape (height, width, 3).

        Example:
            >>> pictures = layers["Glomeruli"].crops(um_per_px=1)
        """
        slide, (step, boxes) = self.slide, self._crop_boxes(um_per_px, margin_um)
        return [slide.read(box, step * slide.um_per_px) for box in boxes]

    def crop_masks(
        self, um_per_px: float | None = None, margin_um: float = _MARGIN_UM
    ) -> list[np.ndarray]:
        """For each picture of `crops`, make a boolean mask that is True inside the object."""
        step, boxes = self._crop_boxes(um_per_px, margin_um)
        outlines = (shape.geometry for shape in self._layer().objects)
        return [rasterise([own], box, step) for own, box in zip(outlines, boxes, strict=True)]

    def _crop_boxes(self, um_per_px: float | None, margin_um: float) -> tuple[float, list["Box"]]:
        if not (isinstance(margin_um, int | float | np.number) and 0 <= margin_um < np.inf):
            raise InputError("margin_um", f"is {margin_um!r}. Give a number, from 0.")
        full = self._source().scale.um_per_px
        step = step_of(um_per_px, full)
        return step, _boxes(self._layer().objects, margin_um / full, step)

    def _in_words(self) -> str:
        counts = Counter(shape.group for shape in self._layer().objects)
        words = [f"{count:,} {group}" for group, count in counts.most_common(4)]
        return ", ".join(words + ["..."] * (len(counts) > 4)) or "empty"


def _boxes(
    shapes: Sequence["Shape"], margin: float, step: float, clip: "Box | None" = None
) -> list["Box"]:
    bounds = shapely.bounds([shape.geometry for shape in shapes]).reshape(-1, 4)
    bounds += np.array([-1, -1, 1, 1]) * margin
    if clip:
        bounds = bounds.clip(np.tile(clip[:2], 2) * step, np.tile(clip[2:], 2) * step)
    boxes = boxes_around(bounds.tolist(), step)
    return [box.clipped(clip) for box in boxes] if clip else boxes


def _rows(layer: "Layer") -> list[dict[str, Any]]:
    """Outlines that came with no slide and no model have no scale."""
    um = layer.source.scale.um_per_px if layer.source else layer.origin and layer.origin.um_per_px
    rows = []
    for shape in layer.objects:
        centre, sizes = shape.geometry.centroid, (None, None, shape.area_um2)
        if um:
            measured = centre.x * um, centre.y * um, shape.geometry.area * um**2
            sizes = tuple(round(size, 1) for size in measured)
        names = layer.source and layer.source.name, layer.name, shape.group
        rows.append(
            dict(zip(_COLUMNS, (*names, *sizes, shape.confidence, shape.geometry), strict=True))
        )
    return rows
