"""The interpretable method: the ten features of highest Gini importance, and LDA."""

import json
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass

import msgspec
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from nephroloop.morphometry.compartments import crop_of
from nephroloop.morphometry.glomerular_features import features_of
from nephroloop.study.classifiers.method import Explanation
from nephroloop.study.classifiers.samples import GlomerulusSample

_KEPT, _REASONS = 10, 3
# A feature this like one that is already kept adds nothing to a linear model.
_REDUNDANT = 0.7
_SHRINKAGE = 0.3
_LEVELS = np.linspace(0, 1, 51)


@dataclass(frozen=True)
class Discriminant:
    names: list[str]
    quantiles: list[list[float]]
    """(features, levels), in training. Ranks suit LDA better than skewed areas and energies do."""
    weights: list[list[float]]
    """(classes, features)."""
    intercepts: list[float]

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        logits = self._scaled(inputs) @ np.transpose(self.weights) + self.intercepts
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)

    def explain(self, inputs: np.ndarray) -> list[Explanation]:
        explanations = []
        for scaled, probabilities in zip(self._scaled(inputs), self.predict(inputs), strict=True):
            second, first = np.argsort(probabilities)[-2:]
            support = scaled * np.subtract(self.weights[first], self.weights[second])
            strongest = [i for i in np.argsort(-support)[:_REASONS] if support[i] > 0]
            reasons = (f"{'high' if scaled[i] > 0 else 'low'} {self.names[i]}" for i in strongest)
            explanations.append(Explanation(probabilities, reasons=tuple(reasons)))
        return explanations

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self), indent=1).encode()

    def _scaled(self, inputs: np.ndarray) -> np.ndarray:
        return _ranks(np.column_stack([inputs[name] for name in self.names]), self.quantiles)


def _ranks(values: np.ndarray, quantiles: Iterable[Sequence[float]]) -> np.ndarray:
    """Each column's place among its quantiles, from -0.5 to 0.5."""
    columns = zip(values.T, quantiles, strict=True)
    return np.column_stack([np.interp(own, edges, _LEVELS - 0.5) for own, edges in columns])


@dataclass(frozen=True)
class FeatureMethod:
    um_per_px: float
    threads: int
    seed: int
    folds: int = 5

    def prepare(self, samples: list[GlomerulusSample]) -> np.ndarray:
        """A record for each glomerulus, with a field for each feature."""
        with ThreadPoolExecutor(self.threads) as pool:
            rows = list(
                pool.map(
                    lambda s: features_of(crop_of(s.slide, s.outline, self.um_per_px)), samples
                )
            )
        return np.array([tuple(row.values()) for row in rows], [(name, float) for name in rows[0]])

    def fit(self, inputs: np.ndarray, labels: np.ndarray, seconds: float) -> Discriminant:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.preprocessing import scale

        raw = structured_to_unstructured(inputs)
        quantiles = np.quantile(raw, _LEVELS, axis=0).T
        standard = scale(values := _ranks(raw, quantiles))
        forest = RandomForestClassifier(
            200, class_weight="balanced", n_jobs=self.threads, random_state=self.seed
        )
        kept: list[int] = []
        for index in np.argsort(-forest.fit(values, labels).feature_importances_, kind="stable"):
            likeness = abs(standard[:, kept].T @ standard[:, index]).max(initial=0) / len(values)
            if len(kept) < _KEPT and likeness < _REDUNDANT:
                kept.append(index)
        classes = len(set(labels))
        lda = LinearDiscriminantAnalysis("lsqr", _SHRINKAGE, priors=np.full(classes, 1 / classes))
        lda.fit(values[:, kept], labels)
        zero = int(classes == 2)  # For two classes it gives only the second's side.
        return Discriminant(
            [(inputs.dtype.names or ())[index] for index in kept],
            quantiles[kept].tolist(),
            np.pad(lda.coef_, ((zero, 0), (0, 0))).tolist(),
            np.pad(lda.intercept_, (zero, 0)).tolist(),
        )

    def load(self, weights: bytes) -> Discriminant:
        return msgspec.json.decode(weights, type=Discriminant)
