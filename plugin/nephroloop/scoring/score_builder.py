"""Figures as they are worked out, each with why it is provisional or missing."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

PROVISIONAL, NOT_ASSESSABLE, NOT_TRAINED = "provisional", "not assessable", "not trained"


@dataclass
class ScoreBuilder:
    values: dict[str, Any] = field(default_factory=dict)
    status: dict[str, str] = field(default_factory=dict)

    def give(self, caveat: str, **figures: Any) -> None:
        self.values |= figures
        self.status |= dict.fromkeys(figures, f"{PROVISIONAL}: {caveat}") if caveat else {}

    def withhold(self, reason: str, *names: str) -> None:
        self.status |= dict.fromkeys(names, f"{NOT_ASSESSABLE}: {reason}")

    def grade(self, name: str, rule: Callable[..., Any], *sources: str) -> None:
        """Apply a rule to other figures, unless any of them is missing or provisional."""
        reason = next((self.status[source] for source in sources if source in self.status), "")
        if reason.startswith(PROVISIONAL):
            self.withhold("no grade is given from a provisional figure", name)
        elif reason:
            self.status[name] = reason
        else:
            self.values[name] = rule(*(self.values[source] for source in sources))


def percent(part: float, whole: float) -> float:
    """To one decimal. Grades come from this figure, so they agree with what is printed."""
    return round(100 * part / whole, 1)
