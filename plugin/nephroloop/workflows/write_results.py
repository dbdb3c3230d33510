"""`nephroloop.write_results`: from Python, the files that the commands write."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nephroloop.annotations.corrections.review import named_layers
from nephroloop.annotations.corrections.truth import has_truth
from nephroloop.annotations.slide_arguments import LayersLike, slide_arguments
from nephroloop.options.parameter import documents_options
from nephroloop.options.segmenting import ScoreOptions, SlideOptions, reviewed_layers
from nephroloop.saving import as_path
from nephroloop.scoring.scores import Scores
from nephroloop.slides.files import SlideLike
from nephroloop.workflows.folder_store import FolderStore
from nephroloop.workflows.report import REPORT, report_slide
from nephroloop.workflows.segment import save_proposals


@dataclass(frozen=True)
class Results:
    """What `write_results` wrote for one slide."""

    scores: Scores
    """The slide's `Scores`."""
    report: Path
    """The path of `report.html`."""


@documents_options(SlideOptions, ScoreOptions)
def write_results(
    slide: SlideLike,
    layers: LayersLike,
    out: str | Path,
    *,
    um_per_px: float | None = None,
    reviewed: str | Sequence[str] = (),
    specimen: str = ScoreOptions.specimen,
    levels: str | None = None,
    stain: str = ScoreOptions.stain,
) -> Results:
    """Write a slide's annotations, scores and report, in a folder that is named after the slide.

    Args:
        slide: A path, an array or an open slide.
        layers: Layers from `segment` are merged with the corrections that the folder holds.
            Layers from `read_layers` replace the stored layers of the same names.
        out: The folder that holds every slide's results.
        reviewed: The layers that you have checked on the whole slide, or "all".

    Returns:
        The scores, and the report's path.

    Example:
        >>> nephroloop.write_results(slide, nephroloop.segment(slide), "out").report
    """
    slide, layers, options = slide_arguments(slide, layers, um_per_px, ScoreOptions.of(locals()))
    store, names = FolderStore(slide, as_path(out, "out")), reviewed_layers(reviewed)
    if all(m.origin and m.history and not m.history.seen and not has_truth(m) for m in layers):
        names = [layer.name for layer in named_layers(slide.name, layers, names)]
        scored = save_proposals(store, layers, options, with_report=True)
        if names:
            scored = report_slide(store, options, names)
    else:
        scored = report_slide(store, options, names, layers)
    return Results(scored.scores, store.path / REPORT)
