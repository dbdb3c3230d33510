"""Agreement and outcomes, from tables and folders on disk."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from nephroloop.annotations.classes import CORTEX, IFTA, classes_of
from nephroloop.annotations.formats.files import read_layers
from nephroloop.annotations.layer import Layer
from nephroloop.datasets.pairing import is_label_file, is_slide_file, pair_by_name
from nephroloop.errors import InputError
from nephroloop.models.model import Model
from nephroloop.options.cohorts import AgreeOptions, OutcomeOptions
from nephroloop.options.parameter import documents_options
from nephroloop.progress import Progress, silent
from nephroloop.segmentation.segmenter import Segmenter
from nephroloop.slides.files import open_slide
from nephroloop.slides.slide import Slide
from nephroloop.study.agreement.outlines import ratings_of
from nephroloop.study.agreement.ratings import MODEL, ratings_in
from nephroloop.study.result import StudyResult
from nephroloop.tables.reading import read_table


@documents_options(AgreeOptions)
def agree(
    source: str | Path,
    *,
    progress: Progress = silent,
    um_per_px: float | None = None,
    layer: str = AgreeOptions.layer,
    model: str | Path | Model | None = None,
) -> StudyResult:
    """From a table, or from a folder of slides with a subfolder of label files for each rater."""
    from nephroloop.study.agreement.analysis import agreement

    settings, source = AgreeOptions.of(locals()), Path(source)
    if not source.is_dir():
        return agreement(source.name, ratings_in(read_table(source)))
    unpaired: list[str] = []
    ratings = ratings_of(settings.layer, _outlined(source, settings, unpaired, progress))
    ratings.left_out += unpaired
    return agreement(source.absolute().name, ratings)


def _outlined(
    folder: Path, settings: AgreeOptions, unpaired: list[str], progress: Progress
) -> Iterator[tuple[Slide, dict[str, list[Layer]]]]:
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    slides = [path.name for path in paths if is_slide_file(path.name)]
    files: dict[str, dict[str, Path]] = defaultdict(dict)
    for rater in filter(Path.is_dir, paths):
        pairing = pair_by_name(
            slides, filter(is_label_file, sorted(p.name for p in rater.iterdir()))
        )
        unpaired += [f"{rater.name}/{name} {reason}" for name, reason in pairing.unpaired.items()]
        for slide_name, names in pairing.labels_of.items():
            if len(names) > 1:
                raise InputError(
                    rater, f"has several files for {slide_name}: {', '.join(names)}. Keep one."
                )
            if names:
                files[slide_name][rater.name] = rater / names[0]
    if not any(files.values()):
        raise InputError(folder, "needs slides, and a subfolder of label files for each rater.")
    wanted = [settings.layer, *[CORTEX] * (settings.layer == IFTA)]
    segmenter = Segmenter(model=settings.model, layers=wanted)
    for done, (name, own) in enumerate(files.items()):
        progress(done / len(files), f"Segmenting {name}")
        if own:
            slide = open_slide(folder / name, settings.um_per_px)
            masks = classes_of(settings.layer)
            layers = {rater: read_layers(path, (), slide, masks) for rater, path in own.items()}
            yield slide, {MODEL: segmenter.segment(slide)} | layers


@documents_options(OutcomeOptions)
def outcome(
    cohort: str | Path,
    clinical: str | Path,
    follow_up: str | Path | None = None,
    *,
    scores: Sequence[str] | None = None,
    covariates: Sequence[str] | None = None,
    groups: Sequence[str] | None = None,
) -> StudyResult:
    """The options are those of `nephroloop outcome`: see `OutcomeOptions`."""
    from nephroloop.study.outcomes.analysis import outcomes

    tables = read_table(cohort), read_table(clinical), read_table(follow_up) if follow_up else None
    return outcomes(Path(clinical).name, *tables, OutcomeOptions.of(locals()))
