"""What we read from and write to an item's metadata."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from nephroloop.archive.client import Archive, Document
from nephroloop.errors import OptionError
from nephroloop.options.choices import UNSET
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.tables.ids import BIOPSY, PATIENT
from nephroloop.tables.reading import column_key

logger = logging.getLogger(__name__)

SCORES_KEY = "nephroloop"
REGION_SCORES_KEY = "nephroloop_region"
COLUMNS_KEY = "nephroloop_columns"
DIAGNOSIS_KEY = "nephroloop_diagnosis"
RUN_KEY = "nephroloop_run"
"""The model and layers of the last Segment of the whole slide."""


def post_scores(
    archive: Archive, item: Document, scores: Mapping[str, Any], run: Document | None = None
) -> None:
    """A region's scores have their own key, so they are never taken for the slide's."""
    from nephroloop.scoring.score_labels import column_texts

    whole = {SCORES_KEY: scores, COLUMNS_KEY: column_texts(scores)} | (
        {RUN_KEY: run} if run else {}
    )
    archive.addMetadataToItem(
        item["_id"], whole if scores["whole_slide"] else {REGION_SCORES_KEY: scores}
    )


def run_record(model_id: str | None, version: str, layers: Sequence[str] | None) -> Document:
    """The starter, None, goes by the plugin's version, which a client can know too."""
    asked = sorted({name.casefold() for name in layers or ()})
    return {"model": model_id or f"starter of {version}", "layers": asked}


def scores_of(item: Document) -> Document:
    return item.get("meta", {}).get(SCORES_KEY) or {}


def given_scale(item: Document) -> float | None:
    """The pixel size that a person gave when the slide was last segmented, if she gave one."""
    for key in (SCORES_KEY, REGION_SCORES_KEY):
        scores = item.get("meta", {}).get(key, {})
        if scores.get("scale_source") == "given":
            return scores["um_per_px"]
    return None


def given_levels(item: Document) -> str | None:
    return ScoreOptions().or_earlier(scores_of(item)).levels


def score_options(item: Document, folder: Document, form: ScoreOptions) -> ScoreOptions:
    """The form's, or else the metadata's, or else those of the slide's last scores."""
    specimen = value_of(item, "specimen") or value_of(folder, "specimen")
    try:
        if specimen and form.specimen == UNSET:
            form = ScoreOptions(specimen=specimen, levels=form.levels)
    except OptionError:
        logger.warning(
            "%s: the specimen %r is not native, IgAN, transplant or donor.", item["name"], specimen
        )
    return form.or_earlier(scores_of(item))


def patient_of(item: Document) -> str:
    return value_of(item, *PATIENT)


def identity_of(item: Document) -> dict[str, str]:
    """The columns by which a slide joins a clinical table."""
    biopsy = value_of(item, *BIOPSY)
    return {"slide": item["name"], "patient": patient_of(item), "biopsy": biopsy}


def value_of(document: Document, *keys: str) -> str:
    """The first of those metadata that it has, however the key is spelled, or ""."""
    values = {column_key(key): value for key, value in document.get("meta", {}).items()}
    found = (values[key] for key in map(column_key, keys) if values.get(key) is not None)
    return str(next(found, "")).strip()
