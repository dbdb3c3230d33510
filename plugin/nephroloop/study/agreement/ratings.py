"""Each rater's figure for each case."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

MODEL = "model"


@dataclass
class Ratings:
    """Of one measure, under one condition."""

    measure: str
    raters: list[str]
    scale: str | None
    """One of `SCALES`, or None if nothing says what the numbers are."""
    model: str | None = None
    """The rater that is a model."""
    bands: Sequence[float] = ()
    """For kappa, unless the user gives others: the top of each band but the highest."""
    condition: str = ""
    cases: dict[str, list] = field(default_factory=dict)
    """Only those that every rater rated: numbers, or else names of categories."""
    left_out: list[str] = field(default_factory=list)
    flags: dict[str, str] = field(default_factory=dict)
    """Of each case whose slide has any."""
    overlaps: dict[tuple[str, str], np.ndarray] = field(default_factory=dict)
    """For two raters, the areas (2, 2) that each outlined or did not."""
    pixel_kappas: dict[tuple[str, str], list[float]] = field(default_factory=dict)
    """For two raters, the kappa of each slide's own overlap."""
    seconds_by_rater: dict[str, list[float]] = field(default_factory=dict)
    """How long each rating took, if it was timed."""

    @property
    def seconds(self) -> list[float]:
        """Those of the people."""
        return [s for name, own in self.seconds_by_rater.items() if name != self.model for s in own]

    @property
    def people(self) -> list[int]:
        return [index for index, name in enumerate(self.raters) if name != self.model]

    @property
    def values(self) -> np.ndarray:
        """(cases, raters)."""
        return np.array(list(self.cases.values()))

    def add(self, case: str, values: Sequence[object], flags: str = "") -> None:
        if absent := [name for name, v in zip(self.raters, values, strict=True) if v is None]:
            why = f"no figure from {', '.join(absent)}"
            self.left_out.append(f"{case}: {'. '.join(filter(None, (why, flags)))}")
        else:
            self.cases[case] = list(values)
            self.flags |= {case: flags} if flags else {}
