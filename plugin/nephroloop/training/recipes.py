"""The ways to train, and the published recipes."""

from dataclasses import dataclass, replace
from typing import Literal

from nephroloop.annotations.classes import COMPONENTS, IFTA, TUBULES


@dataclass(frozen=True)
class Recipe:
    learning_rate: float
    batch_size: int
    warm_up_steps: int = 1
    patch_px: int = 128
    optimiser: Literal["adam", "sgd"] = "adam"
    weight_decay: float = 0.05
    decay_power: float = 1
    """The learning rate is scaled by the share of the run that is left, to this power."""
    most_steps: float = float("inf")
    fewest_steps: int = 1
    longest_seconds: float = float("inf")
    """On a slow or busy machine, a run that is short of `fewest_steps` carries on until then."""
    dice_weight: float = 1
    """Beside cross-entropy."""
    has_frozen_stem: bool = False
    """Keep what the parent knew: freeze its first stage and BatchNorm's statistics."""
    replayed: int = 0
    """How many more patches of each batch are synthetic: see `replay`."""
    restained_share: float = 1
    """Under 1, the rest of the patches keep the lab's own colours, which it then learns sooner."""
    head_rate_factor: float = 1
    """How many times faster the last layer learns. A new class starts there from nothing."""
    background_share: float = 0.45
    """Of the patches. With few labels, false objects are the likelier mistake."""
    copy_paste_share: float = 0
    """Of the patches: see `copy_paste`."""


NEW_NETWORK = Recipe(learning_rate=1e-3, batch_size=16, warm_up_steps=200, copy_paste_share=0.4)
FINE_TUNING = Recipe(
    learning_rate=4e-4,
    batch_size=7,
    warm_up_steps=20,
    fewest_steps=100,
    has_frozen_stem=True,
    replayed=3,
    restained_share=0.5,
    head_rate_factor=10,
    background_share=0.6,
)


@dataclass(frozen=True)
class Preset:
    layer: str
    """The layer that it trains unless another is named."""
    architecture: str
    encoder: str
    um_per_px: float
    recipe: Recipe


# Ginley et al. 2021 train DeepLab v2, for which v3 stands in.
_GINLEY = Recipe(
    learning_rate=2.5e-4,
    batch_size=2,
    patch_px=560,
    optimiser="sgd",
    weight_decay=5e-4,
    decay_power=0.9,
    most_steps=1.1e6,
    dice_weight=0,
)
# Hara et al. 2022 give neither a learning rate nor a batch size.
_HARA = Recipe(learning_rate=1e-4, batch_size=4, patch_px=512, weight_decay=0, decay_power=0)
_KAWAZOE = replace(NEW_NETWORK, learning_rate=1e-4, batch_size=8, patch_px=256, copy_paste_share=0)
PRESETS = {
    "ginley-10x": Preset(IFTA, "deeplabv3", "resnet50.a1_in1k", 1, _GINLEY),
    "ginley-40x": Preset(IFTA, "deeplabv3", "resnet50.a1_in1k", 0.25, _GINLEY),
    "hara": Preset(TUBULES, "unet", "vgg16.tv_in1k", 1, _HARA),
    "kawazoe": Preset(COMPONENTS, "segformer", "mit_b4.imagenet", 1, _KAWAZOE),
}
