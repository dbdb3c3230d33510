"""The files that give a folder our class colours, hotkeys and score columns."""

import io
import json

from nephroloop.annotations.dsa_elements import style_of
from nephroloop.annotations.vocabulary import GLOMERULI, GROUPS
from nephroloop.archive.client import Archive, Document
from nephroloop.archive.metadata import SCORES_KEY

_COLUMNS = {
    "glomeruli": "Glomeruli (provisional)",
    "globally_sclerotic": "Globally sclerotic (provisional)",
    "tissue_mm2": "Tissue (mm²)",
}


def add_settings(archive: Archive, folder: Document) -> None:
    """Add each settings file that the folder lacks. One that it has is left as it is."""
    files = {".histomicsui_config.yaml": _viewer(), ".large_image_config.yaml": _item_list()}
    for name, settings in files.items():
        if not any(archive.listItem(folder["_id"], name=name)):
            content = json.dumps(settings, indent=2).encode()  # JSON is YAML.
            archive.uploadStreamToFolder(folder["_id"], io.BytesIO(content), name, len(content))


def _viewer() -> Document:
    groups = [
        {"id": group.name, **style_of(group.name), "hotkey": group.hotkey}
        for group in GROUPS
        if group.layer in (GLOMERULI, None)
    ]
    # The viewer saves a shape of the default group with no group at all, so that cannot be a class.
    unchosen = {"id": "default", "lineColor": "rgb(0, 0, 0)", "fillColor": "rgba(0, 0, 0, 0)"}
    return {"annotationGroups": {"replaceGroups": True, "groups": [unchosen, *groups]}}


def _item_list() -> Document:
    scores = [
        {"type": "metadata", "value": f"{SCORES_KEY}.{key}", "title": title, "format": "number"}
        for key, title in _COLUMNS.items()
    ]
    slide = [
        {"type": "image", "value": "thumbnail", "title": "Slide"},
        {"type": "record", "value": "name"},
    ]
    return {"itemList": {"columns": [*slide, *scores]}}
