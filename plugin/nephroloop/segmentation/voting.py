"""An object's class, by the vote of its pixels (Ginley et al. 2021)."""

from typing import NamedTuple

import numpy as np


class Votes(NamedTuple):
    """Each array has an entry for each object."""

    classes: np.ndarray
    """The index of the class that won, or 0 where none did."""
    confidences: np.ndarray
    """That class's mean probability."""
    undecided: np.ndarray


def vote(probabilities: np.ndarray, owners: np.ndarray, count: int, majority: float) -> Votes:
    """A class wins an object when it is the likeliest on over `majority` of the object's pixels.

    `probabilities` is uint8 (classes, pixels), and `owners` gives each pixel's object, from 0 to
    `count` - 1.
    """
    width = len(probabilities)
    ballots = np.bincount(owners * width + probabilities.argmax(0), minlength=count * width)
    ballots = ballots.reshape(count, width)
    sizes = ballots.sum(1).clip(min=1)
    undecided = ballots.max(1) <= majority * sizes
    winners = np.where(undecided, 0, ballots.argmax(1))
    sums = np.stack([np.bincount(owners, plane, count) for plane in probabilities], 1)
    return Votes(winners, (sums[np.arange(count), winners] / sizes / 255).round(3), undecided)
