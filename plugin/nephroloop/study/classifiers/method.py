"""What every method of classification provides. `--method` chooses one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from nephroloop.study.classifiers.samples import GlomerulusSample


@dataclass(frozen=True)
class Explanation:
    probabilities: np.ndarray
    heat: np.ndarray | None = None
    """Grad-CAM, from 0 to 1, over a square of the classifier's `side_um` around the glomerulus."""
    reasons: tuple[str, ...] = ()
    """The features that spoke most for its class."""


class FittedModel(Protocol):
    @property
    def names(self) -> Sequence[str]:
        """The features that it chose. A network has none."""

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """Probabilities (glomeruli, classes)."""

    def explain(self, inputs: np.ndarray) -> list[Explanation]: ...
    def to_bytes(self) -> bytes: ...


class Method(Protocol):
    """One way to classify. Nothing that `prepare` does is learned from the glomeruli."""

    @property
    def folds(self) -> int: ...
    def prepare(self, samples: list[GlomerulusSample]) -> np.ndarray: ...
    def fit(self, inputs: np.ndarray, labels: np.ndarray, seconds: float) -> FittedModel: ...
    def load(self, weights: bytes) -> FittedModel: ...
