"""Segment a slide: its layers side by side, and each only where it applies."""

import copy
import logging
from collections.abc import Callable, Container, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import shapely
from shapely import Geometry

from nephroloop.annotations.classes import ARTERIES, GLOMERULI, INFLAMMATION, layer_of
from nephroloop.annotations.corrections.precedence import yield_to_corrections
from nephroloop.annotations.corrections.rerun import with_proposals
from nephroloop.annotations.counting import class_areas, glomeruli_of, vessels_of
from nephroloop.annotations.geometry import rounded, solid, tissue_outline
from nephroloop.annotations.layer import History, Layer, Provenance, union_of
from nephroloop.annotations.slide_layers import Layers
from nephroloop.errors import InputError
from nephroloop.models.card import LayerCard
from nephroloop.models.model import Model, load_model
from nephroloop.models.runtime import choose_device, describe_device, open_runtime
from nephroloop.options.choices import STARTER
from nephroloop.options.parameter import documents_options
from nephroloop.options.segmenting import RegionOptions, ScoreOptions, SegmentOptions, SlideOptions
from nephroloop.progress import Progress, part_of, silent
from nephroloop.segmentation.region import Region, find_region
from nephroloop.segmentation.tiled_inference import TiledInference, coarsest_um_per_px
from nephroloop.segmentation.unlearned_layers import plan_layers, propose_artefacts, with_unlearned
from nephroloop.segmentation.worker_pool import WorkerPool
from nephroloop.slides.appearance import differences
from nephroloop.slides.files import SlideLike, open_slide
from nephroloop.slides.slide import Slide

logger = logging.getLogger(__name__)

_COARSE_MARGIN_UM = 60
_SCOPE_DETAIL_UM = 30
_OBJECTS_OF = {GLOMERULI: glomeruli_of, ARTERIES: vessels_of}


@documents_options(SegmentOptions)
class Segmenter:
    """A model that is loaded on its device. Keep one to segment many slides.

    Example:
        >>> segmenter = nephroloop.Segmenter(layers=["Glomeruli"])
        >>> layers = segmenter.segment("biopsy.svs")
    """

    def __init__(
        self,
        *,
        model: str | Path | Model | None = None,
        layers: Sequence[str] | None = None,
        coarse_model: str | Path | Model | None = None,
        window_um: float = SegmentOptions.window_um,
        device: str = SegmentOptions.device,
        threads: int | None = None,
    ) -> None:
        self.options = settings = SegmentOptions.of(locals())
        self.model = load_model(model or STARTER)
        learned, self.unlearned = plan_layers(self.model, settings.layers)
        self.cards = [layer.card for layer in self.model.select(learned)]
        needed = self._needed(self.cards)
        networks = [layer for layer in self.model.layers if layer.card.name in needed]
        # The cortex comes first, since it is quick and other layers wait for it.
        networks.sort(key=lambda m: (len(self._needed([m.card])), -m.card.um_per_px))
        self._order = [layer.card for layer in networks]
        networks += filter(None, (self.model.layer(card.look_alike) for card in self._order))
        # Networks are loaded beside the opening of the slide, and the first layer's work.
        device, loader = choose_device(settings.device), ThreadPoolExecutor(1)
        self._runtimes = {
            layer.card.name: loader.submit(open_runtime, layer, device, settings.thread_count)
            for layer in dict.fromkeys(networks)
        }
        loader.shutdown(wait=False)
        self._coarse = load_model(settings.coarse_model) if settings.coarse_model else None
        self.device = describe_device(device)
        self._announce()

    def _announce(self) -> None:
        logger.info("Model %s on the %s.", self.model.card.title, self.device)

    def _needed(self, cards: Sequence[LayerCard], present: Container[str] = ()) -> set[str]:
        """The layers to find: those of `cards`, and any absent one that they follow."""
        names = [card.name for card in cards]
        for name in names:  # It grows as it is read.
            own = self.model.layer(name)
            followed = (host_of(own.card), _neighbour_of(own.card)) if own else ()
            names += [n for n in followed if n and n not in present and n not in names]
        return set(names)

    def __repr__(self) -> str:
        layers = ", ".join(card.name for card in self.cards)
        return f"<Segmenter of {layers}: {self.model.card.title} on the {self.device}>"

    def segment(
        self,
        slide: SlideLike,
        region: Sequence[float] | None = None,
        progress: Progress = silent,
        current: Sequence[Layer] = (),
        *,
        um_per_px: float | None = None,
    ) -> Layers:
        """Outline one slide, as `nephroloop.segment` does.

        `current` holds the slide's corrected layers, if it has any. A layer that lies in another,
        as IFTA lies in the cortex, then follows those corrections.
        """
        slide = open_slide(slide, um_per_px)
        within = find_region(RegionOptions(region=region).region, slide)
        share = 0.75 if INFLAMMATION in self.unlearned else 1
        progress(0, "Finding the tissue")
        _ = slide.tissue
        with ThreadPoolExecutor(1) as beside:
            rules = beside.submit(
                propose_artefacts, self.unlearned, slide, copy.copy(within), current
            )
            found = self.segment_within(slide, within, part_of(progress, 0, share), current)
        threads, rest = self.options.thread_count, part_of(progress, share, 1)
        layers = with_unlearned(
            self.unlearned, slide, found, rules.result(), current, threads, rest
        )
        return Layers.on(slide, layers)

    def segment_within(
        self,
        slide: Slide,
        region: Region | None,
        progress: Progress = silent,
        current: Sequence[Layer] = (),
    ) -> list[Layer]:
        """The networks' layers alone, for a region that is a shapely polygon."""
        _ = slide.appearance, tissue_outline(slide)
        before = {layer.name: layer for layer in current}
        wanted = self._wanted(slide)
        needed = self._needed(wanted, before)
        cards = [card for card in self._order if card.name in needed]
        followed = {name for card in cards for name in (host_of(card), _neighbour_of(card))}

        def propose(card: LayerCard, earlier: dict[str, Future]) -> tuple[Layer, Layer]:
            """As proposed and, for the layers that follow it, as corrected."""

            def corrected(name: str) -> Layer | None:
                return earlier[name].result()[1] if name in earlier else before.get(name)

            # Each thread has its own region: GEOS cannot share a prepared geometry.
            layer = self._propose(slide, card, copy.copy(region), corrected, pool)
            return layer, with_proposals(current if card.name in followed else (), [layer])[0]

        found: dict[str, Future] = {}
        with WorkerPool(len(cards), self.options.thread_count) as pool:
            for card in cards:
                work = partial(propose, card, dict(found))
                found[card.name] = pool.start_layer(card.name, work)
            pool.finish(progress)
        return [found[card.name].result()[0] for card in wanted]

    def _wanted(self, slide: Slide) -> list[LayerCard]:
        """A default layer that needs finer pixels than the slide has does not stop the others."""
        unfit = [c for c in self.cards if c.by_default and slide.um_per_px > coarsest_um_per_px(c)]
        if self.cards[0] in unfit:
            return self.cards
        for card in unfit:
            logger.warning(
                "%s has pixels too large for %s, which is left out.", slide.name, card.name
            )
        return [card for card in self.cards if card not in unfit]

    def _propose(
        self,
        slide: Slide,
        card: LayerCard,
        region: Region | None,
        corrected: Callable[[str], Layer | None],
        pool: WorkerPool,
    ) -> Layer:
        host = corrected(host_of(card)) if card.within else None
        runtime = self._runtimes[card.name].result()
        inference, scope = TiledInference(slide, card, runtime, self.options.window_um, pool), None
        if objects_of := _OBJECTS_OF.get(host_of(card)):
            if host is None:
                problem = f"needs the layer {host_of(card)}, which the model lacks."
                raise InputError(card.name, problem)
            outlines = [shape.geometry for shape in objects_of(host)]
            inside = [g for g in outlines if region is None or region.intersects(g.centroid)]
            shapes, misses = inference.find_inside(inside)
        else:
            if host is not None:
                areas = class_areas(host)
                scope = solid(shapely.union_all([areas[name] for name in card.within]))
            limit = region if scope is None else scope if region is None else solid(scope & region)
            shapes, misses = inference.find(limit, self._likely(inference, limit))
        origin = Provenance(
            model_id=self.model.card.id,
            model_name=self.model.card.name,
            classes=card.classes,
            region=region,
            um_per_px=slide.um_per_px,
            slide_size=slide.size,
            countable=card.is_countable,
            scope=_roughly(scope, slide),
            trusted=card.training.trusted,
            unfamiliar=differences(slide.appearance, card.training.appearances),
            unassessable_stains=card.unassessable_stains,
            model_labelled=card.is_model_labelled,
        )
        if card.apart_from and (neighbour := corrected(_neighbour_of(card))):
            taken = [shape.geometry for shape in neighbour.of(*card.apart_from) if shape.has_area]
            shapes, misses = (
                tuple(yield_to_corrections(own, origin, closed=taken, overlap_um2=0))
                for own in (shapes, misses)
            )
        other = self.model.layer(card.look_alike)
        if other and shapes and slide.um_per_px <= coarsest_um_per_px(other.card):
            runtime = self._runtimes[other.card.name].result()
            shapes, misses = inference.without_look_alikes((shapes, misses), other.card, runtime)
        return Layer(card.name, shapes, origin, History(round=1), misses)

    def _likely(self, fine: TiledInference, limit: Geometry | None) -> Geometry | None:
        """Coarse then fine, as in Ginley et al. 2021: where a coarser network suspects anything."""
        if self._coarse is None or (coarse := self._coarse.layer(fine.card.name)) is None:
            return None
        runtime = open_runtime(coarse, self.options.device, self.options.thread_count)
        objects, misses = replace(fine, card=coarse.card, runtime=runtime).find(limit)
        return union_of(objects + misses).buffer(_COARSE_MARGIN_UM / fine.slide.um_per_px)


@documents_options(SlideOptions, SegmentOptions, ScoreOptions)
def segment(
    slide: SlideLike,
    region: Sequence[float] | None = None,
    progress: Progress = silent,
    *,
    um_per_px: float | None = None,
    model: str | Path | Model | None = None,
    layers: Sequence[str] | None = None,
    coarse_model: str | Path | Model | None = None,
    window_um: float = SegmentOptions.window_um,
    device: str = SegmentOptions.device,
    threads: int | None = None,
    specimen: str = ScoreOptions.specimen,
    levels: str | None = None,
    stain: str = ScoreOptions.stain,
) -> Layers:
    """Outline the structures of one slide. For many slides, a `Segmenter` is faster.

    Args:
        slide: A file's path, an RGB array with its `um_per_px`, or a slide from `open_slide`.
        region: Left, top, width and height, or a polygon's x, y pairs, in full-resolution pixels.
            Only objects whose centre is in it are found.
        progress: A function to call with the fraction that is done, and a message.

    Returns:
        The layers that you asked for, or else the model's default ones. They remember
        `um_per_px`, `specimen`, `levels` and `stain`, so `score` does not need those again.

    Example:
        >>> nephroloop.segment("biopsy.svs")["Glomeruli"].to_dataframe()
    """
    options, segmenter = ScoreOptions.of(locals()), Segmenter(**SegmentOptions.pick(locals()))
    slide = open_slide(slide, um_per_px).with_stain(options.stain)
    return Layers.on(slide, segmenter.segment(slide, region, progress), options)


def host_of(card: LayerCard) -> str:
    """The name of the layer that this one lies in. Empty if there is none."""
    return (layer_of(card.within[0]) if card.within else None) or ""


def _neighbour_of(card: LayerCard) -> str:
    """The name of the layer that this one gives way to. Empty if there is none."""
    return (layer_of(card.apart_from[0]) if card.apart_from else None) or ""


def _roughly(scope: Geometry | None, slide: Slide) -> Geometry | None:
    if scope is None:
        return None
    return shapely.MultiPolygon(rounded(scope.simplify(_SCOPE_DETAIL_UM / slide.um_per_px)))
