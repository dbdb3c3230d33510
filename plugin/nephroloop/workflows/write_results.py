"""`nephroloop.write_results`: from Python, the files that the commands write."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nephroloop.annotations.corrections.truth import has_truth
from nephroloop.annotations.layer import Layer
from nephroloop.options.parameter import documents_options
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.scoring.scores import Scores
from nephroloop.slides.slide import Slide
from nephroloop.workflows.folder_store import FolderStore
from nephroloop.workflows.report import REPORT, report_slide
from nephroloop.workflows.segment import save_proposals


@dataclass(frozen=True)
class Results:
    scores: Scores
    report: Path


@documents_options(ScoreOptions)
def write_results(
    slide: Slide,
    layers: Sequence[Layer],
    out: str | Path,
    *,
    specimen: str = ScoreOptions.specimen,
    levels: str | None = None,
    stain: str = ScoreOptions.stain,
) -> Results:
    """Write a slide's annotations, scores and report to `out`/<the slide's file name>.

    Args:
        slide: From `open_slide`.
        layers: From `segment`, in which case they are joined with the corrections that the folder
            holds; or from `read_layers`, in which case they replace the layers of their names.
        out: The folder that holds every slide's results.

    Returns:
        The scores, and the report's path.

    Example:
        >>> nephroloop.write_results(slide, nephroloop.segment(slide), "out").report
    """
    options, store = ScoreOptions.of(locals()), FolderStore(slide, out)
    if all(m.origin and m.history and not m.history.seen and not has_truth(m) for m in layers):
        scored = save_proposals(store, layers, options, with_report=True)
    else:
        scored = report_slide(store, options, labels=layers)
    return Results(scored.scores, store.path / REPORT)
