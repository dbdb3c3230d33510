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
    width, owners = len(probabilities), owners.astype(np.intp)
    ballots = np.bincount(owners * width + _likeliest(probabilities), minlength=count * width)
    ballots = ballots.reshape(count, width)
    sizes = ballots.sum(1).clip(min=1)
    undecided = ballots.max(1) <= majority * sizes
    winners = np.where(undecided, 0, ballots.argmax(1))
    won = probabilities.take((winners * len(owners))[owners] + np.arange(len(owners)))
    return Votes(winners, (np.bincount(owners, won, count) / sizes / 255).round(3), undecided)


def _likeliest(probabilities: np.ndarray) -> np.ndarray:
    """As `argmax(0)`, which is several times slower along so short an axis."""
    later_first = np.arange(len(probabilities), dtype=np.uint16)[::-1, None]
    return len(probabilities) - 1 - (probabilities * np.uint16(256) + later_first).max(0) % 256
