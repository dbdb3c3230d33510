"""Put results on a slide's item. Nothing that is already there is changed or deleted."""

from collections.abc import Sequence

from nephroloop.annotations.dsa import to_dsa
from nephroloop.annotations.layer import Layer
from nephroloop.archive.client import Archive, Document
from nephroloop.errors import ArchiveError
from nephroloop.measures.scores import Scores

SCORES_KEY = "nephroloop"
REGION_SCORES_KEY = "nephroloop_region"


def post_layers(archive: Archive, item: Document, layers: Sequence[Layer]) -> None:
    """Post new annotations, and read each back to check that it arrived whole."""
    for annotation in to_dsa(layers):
        posted = archive.post("annotation", {"itemId": item["_id"]}, json=annotation)
        kept = archive.get(f"annotation/{posted['_id']}")["annotation"]["elements"]
        if len(kept) < len(annotation["elements"]):
            raise ArchiveError(
                f"The annotation {annotation['name']} on {item['name']}",
                f"has {len(kept)} of its {len(annotation['elements'])} shapes. "
                "Delete it, and run Segment again.",
            )


def post_scores(archive: Archive, item: Document, scores: Scores) -> None:
    """A region's scores have their own key, so they are never taken for the slide's."""
    key = SCORES_KEY if scores.whole_slide else REGION_SCORES_KEY
    archive.addMetadataToItem(item["_id"], {key: scores.to_json()})
