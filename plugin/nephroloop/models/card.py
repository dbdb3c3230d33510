"""The card: all that is known about a model, apart from its weights."""

import math
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

import msgspec

from nephroloop.models.tiling import CONTEXT_PX, STRIDE_PX

FORMAT_VERSION = 3


@dataclass(frozen=True)
class TrainingRecord:
    """How one layer's network came to be. The lists reach back through all its ancestors."""

    training_slides: tuple[str, ...] = ()
    training_fingerprints: tuple[str, ...] = ()
    training_patients: tuple[str, ...] = ()
    calibration_fingerprints: tuple[str, ...] = ()
    """Slides that have set its thresholds or offset, and that the network has not learned from."""
    validation_slides: tuple[str, ...] = ()
    validation_fingerprints: tuple[str, ...] = ()
    validation_patients: tuple[str, ...] = ()
    validation_strips: dict[str, float] = field(default_factory=dict)
    """For a training slide's fingerprint, the x from which it is held out."""
    label_sources: tuple[str, ...] = ()
    credits: tuple[str, ...] = ()
    validated: bool = True
    """False if the figures below are from corrections alone, and not from reviewed regions."""
    validation_dice: dict[str, float] = field(default_factory=dict)
    parent_validation_dice: dict[str, float] = field(default_factory=dict)
    behind_best: dict[str, float] = field(default_factory=dict)
    """For a class, the held-out Dice that has been lost since the best model of the line."""
    trusted: tuple[str, ...] = ()
    """The classes that it outlined well enough on several of a lab's own reviewed slides."""
    appearances: tuple[tuple[float, ...], ...] = ()
    """The `Appearance` of each slide that it learned from or was checked on."""
    steps: int = 0
    minutes: float = 0
    device: str = ""


class LayerKind(StrEnum):
    """What a layer's shapes are, which decides how probabilities become outlines."""

    INSTANCES = "instances"
    """Compact objects that seldom touch, such as glomeruli."""
    TOUCHING_INSTANCES = "touching instances"
    """Objects that lie side by side, such as tubules."""
    SEMANTIC_REGIONS = "semantic regions"
    """Tissue of a class, such as fibrosis, which is measured and not counted."""


@dataclass(frozen=True)
class Thresholds:
    """Which instances are proposed, and as what class."""

    suspected: float = 0.15
    """A place over this probability that is not proposed is listed as a likely miss."""
    proposed: tuple[float, ...] = (0.75,)
    """An instance is proposed if its mean probability of being any class reaches this. There is
    one value for each of the layer's first classes, and the vote picks which one applies."""
    proposed_for_later_classes: float = 0.9
    """For the remaining classes. They are rare, so balanced sampling inflates their probability."""
    majority: float = 0.6
    """The share of an instance's pixels that a class must exceed to win the vote."""
    certain: float = 0
    """An instance whose mean probability of the first class is under this gets a second look, at
    the three other quarter turns."""

    def to_propose(self, class_index: int) -> float:
        is_listed = class_index < len(self.proposed)
        return self.proposed[class_index] if is_listed else self.proposed_for_later_classes


@dataclass(frozen=True)
class LayerCard:
    """One layer's network, and the rules that turn its output into shapes."""

    name: str
    classes: tuple[str, ...]
    """The network's outputs after background. The first is given when no class wins the vote."""
    um_per_px: float
    architecture: str
    encoder: str
    min_area_um2: float = 0
    """Smaller shapes are dropped, and smaller holes are filled."""
    kind: LayerKind = LayerKind.SEMANTIC_REGIONS
    context_px: int = CONTEXT_PX
    """The margin that the network is shown around each window, in steps of 32 of its pixels."""
    coarsest_um_per_px: float = 0
    """A slide with larger pixels is refused. By default it is twice `um_per_px`, up to 6 µm."""
    gap_um: float = 0
    """For touching instances: the network predicts each one shrunk by this, so that they part."""
    smoothing_um: float = 0
    """For semantic regions: their outlines have no detail finer than this."""
    min_enclave_um2: float = 0
    """For semantic regions: a smaller shape of a later class that the first class mostly surrounds
    is made part of it, as a medullary ray is part of the cortex."""
    averaging_mm2: float = 0
    """A slide is looked at 2, 4, 8 or 16 times, turned and shifted, if that many times its tissue
    fits in this area. Over more tissue a network's noise evens out, and the time would count."""
    follows_tissue_edge: bool = True
    """For smoothed regions: glass has no say in the smoothing, so they end at the tissue's edge.
    False in formats 1 and 2, whose regions are smoothed on a coarse grid and then extended."""
    thresholds: Thresholds = field(default_factory=Thresholds)
    outline_offset_um: float = 0
    """Outlines are moved out by this, or in if it is negative, to match how a lab draws them."""
    odds: dict[str, float] = field(default_factory=dict)
    """Calibration: a factor on a class's odds against background. Formats 1 and 2 have theirs in
    the weights."""
    unassessable_stains: tuple[str, ...] = ()
    """The stains in which the layer is too unreliable to give a figure until it is reviewed."""
    within: tuple[str, ...] = ()
    """The classes of another layer that this one lies in."""
    apart_from: tuple[str, ...] = ()
    """For instances: the classes of another layer that they give way to, and never overlap."""
    look_alike: str = ""
    """For instances: another layer of the model. What its network takes for its own is not
    proposed, but listed as a likely miss."""
    is_filled: bool = False
    """For instances: they have no holes, however large. A wide lumen looks like bare glass."""
    by_default: bool = True
    """False if it is found only when it is asked for."""
    training: TrainingRecord = field(default_factory=TrainingRecord)

    @property
    def is_countable(self) -> bool:
        return self.kind != LayerKind.SEMANTIC_REGIONS

    @property
    def log_odds(self) -> list[float]:
        """What calibration adds to the logits of background and of each class."""
        return [0.0, *(math.log(self.odds.get(name, 1)) for name in self.classes)]

    @property
    def smallest_window_px(self) -> int:
        """PAN pools a small window down to nothing."""
        return 128 if self.architecture == "pan" else 1

    @property
    def is_model_labelled(self) -> bool:
        return any("model-labelled" in source for source in self.training.label_sources)


@dataclass(frozen=True)
class ModelCard:
    id: str
    name: str
    created: str
    layers: tuple[LayerCard, ...]
    parent_id: str | None = None
    ancestors: tuple[str, ...] = ()
    """Its line of descent, from the first model to its parent, each as "name (id)"."""
    format_version: int = FORMAT_VERSION

    @property
    def title(self) -> str:
        return f"{self.name} ({self.id})"

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, card: dict[str, Any]) -> "ModelCard":
        """Raises ValueError unless every field has its type, and a value that can be run."""
        if card["format_version"] < 3:
            layers = [_from_format_2(layer) for layer in card["layers"]]
            card = card | {"layers": layers, "format_version": FORMAT_VERSION}
        own = msgspec.convert(card, cls)
        for layer in own.layers:
            if not _can_run(layer):
                raise ValueError(f"its layer {layer.name} cannot be run")
        return own


def _from_format_2(layer: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 implied the kind, and had their thresholds in the code."""
    kind = LayerKind.INSTANCES if layer.get("split_touching") else LayerKind.SEMANTIC_REGIONS
    return layer | {
        "kind": LayerKind.TOUCHING_INSTANCES if layer.get("gap_um") else kind,
        "smoothing_um": layer.get("grain_um", 0),
        "follows_tissue_edge": False,
        "thresholds": asdict(Thresholds(0.15, (0.75,), 0.9, 0.6)),
    }


def _can_run(layer: LayerCard) -> bool:
    limits = layer.thresholds
    shares = *limits.proposed, limits.proposed_for_later_classes, limits.majority, limits.certain
    return (
        bool(layer.classes)
        and 0.1 <= layer.um_per_px <= 32
        and layer.context_px in range(STRIDE_PX, 257, STRIDE_PX)
        and all(0 <= um <= 100 for um in (layer.gap_um, layer.smoothing_um))
        and abs(layer.outline_offset_um) <= 100
        and 0.01 <= limits.suspected <= 0.5
        and all(0 <= share <= 1 for share in shares)
        and all(1e-3 <= factor <= 1e3 for factor in layer.odds.values())
        and all(len(figures) == 4 for figures in layer.training.appearances)
    )
