"""The options of the tasks that the viewer's panel runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from nephroloop.options.parameter import Options, option


@dataclass(frozen=True, kw_only=True)
class RescoreOptions(Options):
    more_items: Sequence[str] | None = option(
        None, "More slides", "For scripts: the ids of items of this folder to score too.", "names"
    )


@dataclass(frozen=True, kw_only=True)
class OutlineOptions(Options):
    points: Sequence[float] | None = option(
        None,
        "Points",
        "The x,y of a point in each glomerulus, in full-resolution pixels.",
        "numbers",
    )
    answer_key: str | None = option(
        None,
        "Answer key",
        "For the panel: any unique word. The outlines are then put in the job's meta.answer, and "
        "not printed. It needs the server plugin.",
    )


@dataclass(frozen=True, kw_only=True)
class SignOffOptions(Options):
    sign_off: bool = option(
        False,
        "Sign off",
        "Put your name on the report. It stays there until the outlines change.",
        "switch",
    )
