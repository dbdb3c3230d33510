"""Keep the best of a run's networks, and its learning curve, across interruptions."""

import copy
import logging
import math

from nephroloop.models.network import Network
from nephroloop.training.checkpoint import resume, to_checkpoint
from nephroloop.training.validation import Measurement, Validation

logger = logging.getLogger(__name__)

# Held-out tissue is little, so an earlier network is kept only if it is clearly the better one.
_CLEARLY_BETTER, _NOISE_DICE = 0.8, 0.02
_FEW_OBJECTS_UM2 = 80_000


class Selection:
    def __init__(
        self,
        network: Network,
        validation: Validation,
        before: Measurement,
        run: str,
        checkpoint: bytes | None,
    ) -> None:
        """If `checkpoint` is of this `run`, `network` is set to where that stopped."""
        self._validation = validation
        self.network = copy.deepcopy(network)
        self.position = resume(checkpoint, run, network, self.network)
        self.measurement = before
        if self.position.steps:
            logger.info("Carrying on from step %d of the interrupted run.", self.position.steps)
            self.measurement = validation.measure(self.network)
        else:
            self._plot(math.nan, before)

    def consider(self, network: Network, loss: float) -> None:
        now, position = self._validation.measure(network), self.position
        self._plot(loss, now)
        dice = ", ".join(f"{name} {value:.2f}" for name, value in now.dice.items()) or "none"
        logger.info("Step %d: loss %.3f. Held-out Dice: %s.", position.steps, loss, dice)
        if not (position.best_steps and self._is_clearly_better_than(now)):
            self.measurement, self.network = now, copy.deepcopy(network)
            position.best_steps = position.steps

    def average_with(self, parent: Network) -> None:
        """Take the mean of the best network's weights and its parent's, unless clearly worse.

        The mean keeps most of what was learned, and forgets far less (Wortsman et al. 2022).
        """
        mean = copy.deepcopy(self.network)
        for name, theirs in parent.state_dict().items():
            if theirs.is_floating_point():
                mean.state_dict()[name].lerp_(theirs.to(mean.mean.device), 0.5)
        now = self._validation.measure(mean)
        is_checked = now.wrong_um2.any() or now.truth_um2.any()
        gain_um2 = now.wrong_um2[-1] - self.measurement.wrong_um2[-1]
        if is_checked and not (self._is_clearly_better_than(now) and gain_um2 > _FEW_OBJECTS_UM2):
            logger.info("The new weights are averaged with the parent's.")
            self.measurement, self.network = now, mean

    def checkpoint(self, latest: Network) -> bytes:
        return to_checkpoint(self.position, latest, self.network)

    def _is_clearly_better_than(self, now: Measurement) -> bool:
        wrong, wrong_now = self.measurement.wrong_um2.sum(), now.wrong_um2.sum()
        noise = 2 * _NOISE_DICE * now.truth_um2.sum()
        return wrong < min(_CLEARLY_BETTER * wrong_now, wrong_now - noise)

    def _plot(self, loss: float, measurement: Measurement) -> None:
        wrong_mm2 = float(measurement.wrong_um2[-1]) / 1e6
        self.position.curve.append([self.position.steps, loss, wrong_mm2])
