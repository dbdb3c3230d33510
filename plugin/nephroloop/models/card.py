"""The card: all that is known about a model, apart from its weights."""

from dataclasses import asdict, dataclass, field
from typing import Any

import msgspec

FORMAT_VERSION = 2


@dataclass(frozen=True)
class TrainingRecord:
    """How one layer's network came to be. The lists reach back through all its ancestors."""

    training_slides: tuple[str, ...] = ()
    training_fingerprints: tuple[str, ...] = ()
    training_patients: tuple[str, ...] = ()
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
    trusted: tuple[str, ...] = ()
    """The classes that it outlined well enough on several of a lab's own reviewed slides."""
    appearances: tuple[tuple[float, ...], ...] = ()
    """The `Appearance` of each slide that it learned from or was checked on."""
    steps: int = 0
    minutes: float = 0
    device: str = ""


@dataclass(frozen=True)
class LayerCard:
    """One layer's network, and the rules that turn its output into objects."""

    name: str
    classes: tuple[str, ...]
    """The network's outputs after background. The first is given when no class wins the vote."""
    um_per_px: float
    architecture: str
    encoder: str
    min_area_um2: float = 0
    split_touching: bool = False
    """Its objects are round things that seldom touch, such as glomeruli."""
    gap_um: float = 0
    """Over 0, they are packed things, such as tubules. The network sees each shrunk by this."""
    grain_um: float = 0
    """With neither, they are areas, such as fibrosis. Their outlines have no finer detail."""
    within: tuple[str, ...] = ()
    """The classes of another layer that this one lies in."""
    by_default: bool = True
    """False if it is found only when it is asked for."""
    training: TrainingRecord = field(default_factory=TrainingRecord)

    @property
    def is_countable(self) -> bool:
        return self.split_touching or self.gap_um > 0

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
        own = msgspec.convert(card, cls)
        for layer in own.layers:
            if not (
                layer.classes
                and 0.1 <= layer.um_per_px <= 32
                and all(0 <= um <= 100 for um in (layer.gap_um, layer.grain_um))
                and all(len(figures) == 4 for figures in layer.training.appearances)
            ):
                raise ValueError(f"its layer {layer.name} cannot be run")
        return own
