"""What we read from and write to an item's metadata."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from nephroloop.archive.client import Document
from nephroloop.errors import OptionError
from nephroloop.options.choices import SPECIMENS, UNSET
from nephroloop.options.segmenting import ScoreOptions
from nephroloop.scoring.score_labels import COLUMNS, column_texts
from nephroloop.slides.stain_names import stain_named
from nephroloop.tables.ids import BIOPSY, PATIENT, column_key, given_in, value_in

logger = logging.getLogger(__name__)

SCORES_KEY = "nephroloop"
REGION_SCORES_KEY = "nephroloop_region"
COLUMNS_KEY = "nephroloop_columns"
DIAGNOSIS_KEY = "nephroloop_diagnosis"
RUN_KEY = "nephroloop_run"
"""The model, layers and device of the last Segment of the whole slide."""
SOURCES_KEY = "nephroloop_sources"
"""The slide, and the version of each annotation, that the scores were worked out from."""
OUT_OF_DATE_KEY = "nephroloop_out_of_date"
PANEL_KEY = "nephroloop_panel"
FAILURE_KEY = "nephroloop_failure"
"""Why the slide could not be segmented, in a job of several slides."""
CASE_KEY = "nephroloop_case"
"""On the item of a case's report: its slides, and when it was made. The panel finds it by this."""
_PATIENT_KEYS, _BIOPSY_KEYS = (tuple(map(column_key, titles)) for titles in (PATIENT, BIOPSY))


def for_scores(scores: Mapping[str, Any], sources: Document) -> Document:
    """A region's scores have their own key, so they are never taken for the slide's."""
    if not scores["whole_slide"]:
        return {REGION_SCORES_KEY: scores}
    current = {SCORES_KEY: scores, COLUMNS_KEY: column_texts(scores), SOURCES_KEY: sources}
    return current | {OUT_OF_DATE_KEY: None, FAILURE_KEY: None}


def for_panel(summary: Document) -> Document:
    return {PANEL_KEY: summary, OUT_OF_DATE_KEY: None}


def for_out_of_date_scores(reason: str = "") -> Document:
    columns = dict.fromkeys((*COLUMNS, "grades"), "out of date") | {"flags": reason}
    return {COLUMNS_KEY: columns, OUT_OF_DATE_KEY: True}


def for_failure(reason: str) -> Document:
    return {FAILURE_KEY: {"reason": reason, "at": datetime.now(UTC).isoformat()}}


def run_record(model_id: str | None, version: str, layers: Sequence[str] | None) -> Document:
    """The starter, None, goes by the plugin's version, which a client can know too."""
    asked = sorted({name.casefold() for name in layers or ()})
    return {"model": model_id or f"starter of {version}", "layers": asked}


def run_of(item: Document) -> Document:
    return item.get("meta", {}).get(RUN_KEY) or {}


def scores_of(item: Document) -> Document:
    return item.get("meta", {}).get(SCORES_KEY) or {}


def given_scale(item: Document) -> float | None:
    """The pixel size that a person gave when the slide was last segmented, if she gave one."""
    for key in (SCORES_KEY, REGION_SCORES_KEY):
        scores = item.get("meta", {}).get(key, {})
        if scores.get("scale_source") == "given":
            return scores["um_per_px"]
    return None


def sources_of(item: Document) -> Document:
    return item.get("meta", {}).get(SOURCES_KEY) or {}


def panel_of(item: Document) -> Document:
    return item.get("meta", {}).get(PANEL_KEY) or {}


def is_for_another_stain(item: Document, folder: Document) -> bool:
    """Whether its scores are for another stain than its metadata now names."""
    stain = _stain_name(item, folder)
    return bool(stain) and stain_named(stain) != scores_of(item).get("stain")


def failure_of(item: Document) -> Document:
    return item.get("meta", {}).get(FAILURE_KEY) or {}


def with_metadata(form: ScoreOptions, item: Document, folder: Document) -> ScoreOptions:
    """What the form leaves unset is taken from the slide's metadata, or else its folder's."""
    if form.stain == UNSET and (stain := _stain_name(item, folder)):
        form = replace(form, stain=stain_named(stain))
    specimen = value_of(item, "specimen") or value_of(folder, "specimen")
    try:
        if specimen and form.specimen == UNSET:
            return replace(form, specimen=specimen)
    except OptionError:
        logger.warning(
            "%s: the specimen %r is not native, IgAN, transplant or donor.", item["name"], specimen
        )
    return form


def patient_of(item: Document) -> str:
    return value_of(item, *PATIENT)


def identity_of(item: Document, folder: Document) -> dict[str, Any]:
    """The fields of a `CohortSlide` that come from metadata. The rest of that is the user's own."""
    patient, biopsy = (given_in(item.get("meta", {}), *keys) for keys in (PATIENT, BIOPSY))

    def is_read(key: str, text: str) -> bool:
        if key == "specimen":
            return text.casefold() in map(str.casefold, SPECIMENS)
        is_id = (key in _PATIENT_KEYS and text == patient) or (
            key in _BIOPSY_KEYS and text == biopsy
        )
        return is_id or key == "stain" or key.startswith(SCORES_KEY)

    own = {
        key: value
        for key, value in item.get("meta", {}).items()
        if isinstance(value, str | int | float) and not is_read(column_key(key), str(value).strip())
    }
    names = {"name": item["name"], "patient": patient, "biopsy": biopsy}
    return names | {"stain_name": _stain_name(item, folder), "metadata": own}


def _stain_name(item: Document, folder: Document) -> str:
    return given_in(item.get("meta", {}), "stain") or given_in(folder.get("meta", {}), "stain")


def value_of(document: Document, *keys: str) -> str:
    """The first of those metadata that it has, however the key is spelled, or ""."""
    return value_in(document.get("meta", {}), *keys)
