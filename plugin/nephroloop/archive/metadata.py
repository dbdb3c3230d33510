"""What we read from and write to an item's metadata."""

import re

from nephroloop.archive.client import Archive, Document
from nephroloop.measures.scores import Scores

SCORES_KEY = "nephroloop"
REGION_SCORES_KEY = "nephroloop_region"
_PATIENT_KEYS = ("patient", "patientid", "subject", "subjectid", "donor", "donorid")


def post_scores(archive: Archive, item: Document, scores: Scores) -> None:
    """A region's scores have their own key, so they are never taken for the slide's."""
    key = SCORES_KEY if scores.whole_slide else REGION_SCORES_KEY
    archive.addMetadataToItem(item["_id"], {key: scores.to_json()})


def given_scale(item: Document) -> float | None:
    """The pixel size that a person gave when the slide was last segmented, if she gave one."""
    for key in (SCORES_KEY, REGION_SCORES_KEY):
        scores = item.get("meta", {}).get(key, {})
        if scores.get("scale_source") == "given":
            return scores["um_per_px"]
    return None


def patient_of(item: Document) -> str:
    """The patient that the item names, however the key is spelled, or ""."""
    values = {re.sub(r"[\W_]", "", key.casefold()): v for key, v in item.get("meta", {}).items()}
    return next((str(values[k]).strip() for k in _PATIENT_KEYS if values.get(k) is not None), "")
