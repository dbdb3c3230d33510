"""What came of calibrating or training one layer, and what its card records of that."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from nephroloop.annotations.layer import Layer
from nephroloop.models.model import LayerModel
from nephroloop.training.evidence import Evidence
from nephroloop.training.example import TrainingExample
from nephroloop.training.gate import Verdict
from nephroloop.training.gate_tissue import GateTissue
from nephroloop.training.split import Split
from nephroloop.training.trust import trusted_classes


@dataclass(frozen=True)
class TrainedLayer:
    layer: LayerModel
    verdict: Verdict
    evidence: Evidence
    tissue: GateTissue
    split: Split
    curve: list[list[float]] = field(default_factory=list)
    """Steps, training loss and wrong held-out area in mm². The first point is the parent's.
    It is empty if the layer was only calibrated."""
    has_checkpoint: bool = False

    def summary(self, has_parent: bool) -> str:
        verdict = self.verdict
        result = "accepted" if verdict.passed else "refused" if has_parent else "trained"
        text = f"{self.layer.card.name}: {result}{', not validated' * (not verdict.validated)}."
        weaker = "Only strips of the training slides were held out, which is weaker evidence."
        is_weak = bool(self.split.validation and not self.split.by_patient)
        return " ".join(filter(None, (text, verdict.reason, weaker * is_weak, verdict.advice)))

    def with_findings(
        self, proposals: Sequence[Layer], held_whole: Sequence[TrainingExample], has_parent: bool
    ) -> "TrainedLayer":
        """With the gate's findings on its card. `proposals` are its own on the held-out tissue."""
        card, tissue, split = self.layer.card, self.tissue, self.split
        whole = {example.slide for example in held_whole} if tissue.validated else set()
        pairs = [p for p in zip(tissue.held_out, proposals, strict=True) if p[0].slide in whole]
        trusted = trusted_classes([e for e, _ in pairs], [found for _, found in pairs], card)
        # Trust is earned on slides like these, and not on all that an ancestor saw.
        own_slides = (example.slide.appearance for example in (*split.training, *split.validation))
        record = replace(
            split.record,
            validated=tissue.validated,
            validation_dice=self.evidence.after.dice,
            parent_validation_dice=self.evidence.before.dice if has_parent else {},
            behind_best=self.verdict.behind_best,
            trusted=trusted,
            appearances=tuple(filter(None, own_slides)) if trusted else split.record.appearances,
        )
        return replace(self, layer=replace(self.layer, card=replace(card, training=record)))
