"""Measure how well raters agree, from a table of ratings or from their outlines."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nephroloop.errors import InputError
from nephroloop.options.parameter import documents_options
from nephroloop.options.studies import AgreeOptions, RatingOptions
from nephroloop.progress import Progress, silent
from nephroloop.report.study import StudyReport
from nephroloop.study.agreement.rating_tables import ratings_in
from nephroloop.study.agreement.ratings import MODEL
from nephroloop.study.agreement.reader_study import reader_study
from nephroloop.study.result import StudyResult
from nephroloop.tables.reading import read_table
from nephroloop.tables.table import ReadSettings, Table

if TYPE_CHECKING:
    from pandas import DataFrame

    from nephroloop.annotations.layer import Layer
    from nephroloop.models.model import Model
    from nephroloop.slides.slide import Slide

RatedSlide = tuple["Slide", Mapping[str, Sequence["Layer"]]]
"""A slide, and its layers by rater."""


@documents_options(AgreeOptions)
def agree(
    source: "str | Path | DataFrame",
    *,
    out: str | Path | None = None,
    progress: Progress = silent,
    scale: str = AgreeOptions.scale,
    raters: Sequence[str] | None = None,
    bands: Sequence[str] | None = None,
    categories: Sequence[str] | None = None,
    flagged: str = AgreeOptions.flagged,
    sheet: str | None = None,
    header_row: int | None = None,
    hidden_rows: str = AgreeOptions.hidden_rows,
    columns: Sequence[str] | None = None,
    missing: Sequence[str] | None = None,
    decimal: str = AgreeOptions.decimal,
    layer: str = AgreeOptions.layer,
    measure: str = AgreeOptions.measure,
    classes: Sequence[str] | None = None,
    model: "str | Path | Model | None" = None,
    um_per_px: float | None = None,
) -> StudyReport:
    """Measure how well raters agree: ICC, kappa, correlations and Bland-Altman limits.

    Args:
        source: A table of ratings, as a file or a DataFrame. Or a folder of slides with a
            subfolder of label files for each rater. The model is then one more rater.
        out: A folder for the page, its tables and its figures.
        progress: A function to call with the fraction that is done, and a message.

    Returns:
        The result. `summary` has the headline, `to_json()` every number and what was read,
        and `to_dataframe(key)` each table.

    Example:
        >>> nephroloop.agree("ratings.csv", scale="percent").figures["icc2_1"]
    """
    options = AgreeOptions.of(locals())
    if not (isinstance(source, str | Path) and (folder := Path(source)).is_dir()):
        result = agree_on_table(read_table(source, ReadSettings.of(options)), options)
        return StudyReport.of("agreement", result, out)
    unpaired: list[str] = []
    slides = _rated_slides(_label_files(folder, unpaired), options, progress)
    result = agree_on_outlines(folder.absolute().name, slides, options)
    result.left_out += unpaired
    return StudyReport.of("agreement", result, out)


def agree_on_table(table: Table, options: RatingOptions) -> StudyResult:
    return reader_study(Path(table.name).name, *ratings_in(table, options), options)


def agree_on_outlines(
    folder: str, slides: Iterable[RatedSlide], options: RatingOptions
) -> StudyResult:
    from nephroloop.study.agreement.outlines import ratings_of

    models: set[str] = set()

    def noting_models() -> Iterator[RatedSlide]:
        for slide, layers in slides:
            models.update(m.origin.model_id for m in layers.get(MODEL, ()) if m.origin)
            yield slide, layers

    ratings = ratings_of(noting_models(), options)
    read = {"folder": folder, "raters": ratings.raters, "measure": ratings.measure}
    result = reader_study(folder, [ratings], read | {"model": sorted(models)}, options)
    if ratings.model:
        result.methods = f"The model was {', '.join(sorted(models))}. {result.methods}"
    return result


def _label_files(folder: Path, unpaired: list[str]) -> dict[Path, dict[str, Path]]:
    """For each slide that has any, each rater's file."""
    from nephroloop.datasets.pairing import is_label_file, is_slide_file, pair_by_name

    paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    slides = [path.name for path in paths if is_slide_file(path.name)]
    files: dict[Path, dict[str, Path]] = defaultdict(dict)
    for rater in filter(Path.is_dir, paths):
        labels = filter(is_label_file, sorted(path.name for path in rater.iterdir()))
        pairing = pair_by_name(slides, labels)
        unpaired += [f"{rater.name}/{name} {reason}" for name, reason in pairing.unpaired.items()]
        for slide, names in pairing.labels_of.items():
            if len(names) > 1:
                raise InputError(
                    rater, f"has several files for {slide}: {', '.join(names)}. Keep one."
                )
            if names:
                files[folder / slide][rater.name] = rater / names[0]
    if not files:
        raise InputError(folder, "needs slides, and a subfolder of label files for each rater.")
    return files


def _rated_slides(
    files: Mapping[Path, Mapping[str, Path]], options: AgreeOptions, progress: Progress
) -> Iterator[RatedSlide]:
    from nephroloop.annotations.classes import CORTEX, layer_name, mask_classes_of
    from nephroloop.annotations.formats.files import read_layers
    from nephroloop.models.model import load_model
    from nephroloop.options.choices import STARTER
    from nephroloop.segmentation.segmenter import Segmenter
    from nephroloop.slides.files import open_slide

    layer, model = layer_name(options.layer), load_model(options.model or STARTER)
    # The cortex also shows whether the tissue is kidney at all.
    wanted = [name for name in dict.fromkeys((layer, CORTEX)) if model.layer(name)]
    segmenter = Segmenter(model=model, layers=wanted) if wanted else None
    for done, (path, own) in enumerate(files.items()):
        progress(done / len(files), f"Segmenting {path.name}")
        slide = open_slide(path, options.um_per_px)
        layers = {
            name: read_layers(file, (), slide, mask_classes_of(layer)) for name, file in own.items()
        }
        yield slide, {MODEL: segmenter.segment(slide) if segmenter else []} | layers
