import itertools
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from nephroloop.training import layer_training, loop


@pytest.fixture
def steps(monkeypatch):
    """Make training last a number of steps, so that no test depends on the machine's speed."""

    def set_steps(count):
        def optimise(network, sampler, replay, recipe, position, seconds, checks, progress):
            torch.set_num_threads(1)  # Two would wait for each other, with other tests running.
            monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=itertools.count().__next__))
            recipe = replace(recipe, fewest_steps=1)
            return loop.optimise(network, sampler, replay, recipe, position, count, 4, progress)

        monkeypatch.setattr(layer_training, "optimise", optimise)

    return set_steps
