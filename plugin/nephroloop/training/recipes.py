"""The ways to train."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    learning_rate: float
    batch_size: int
    warm_up_steps: int
    is_gentle: bool
    """Keep what the parent knew: hold BatchNorm's statistics, rehearse, and take small steps."""
    restained_share: float = 1
    """Under 1, the rest of the patches keep the lab's own colours, which it then learns sooner."""
    head_pace: float = 1
    """How many times faster the last layer learns. A new class starts there from nothing."""
    background_share: float = 0.45
    """Of the patches. With few labels, false objects are the likelier mistake."""
    graft_share: float = 0
    """Of the patches: see `grafting`."""


NEW_NETWORK = Recipe(
    learning_rate=1e-3, batch_size=16, warm_up_steps=200, is_gentle=False, graft_share=0.4
)
FINE_TUNING = Recipe(
    learning_rate=4e-4,
    batch_size=8,
    warm_up_steps=20,
    is_gentle=True,
    restained_share=0.5,
    head_pace=10,
    background_share=0.6,
)
