"""The files that give a folder our class colours, hotkeys and score columns."""

from collections.abc import Callable

import yaml

from nephroloop.annotations.classes import CLASSES, INFLAMMATION
from nephroloop.annotations.formats.dsa_elements import style_of
from nephroloop.archive.client import Archive, Document
from nephroloop.archive.metadata import COLUMNS_KEY
from nephroloop.errors import InputError
from nephroloop.scoring.score_labels import COLUMNS, LABELS

# The viewer saves a shape of the default group with no group at all, so that cannot be a class.
_UNCHOSEN = {"id": "default", "lineColor": "rgb(0, 0, 0)", "fillColor": "rgba(0, 0, 0, 0)"}
_SLIDE_COLUMNS = [
    {"type": "image", "value": "thumbnail", "title": "Slide"},
    {"type": "record", "value": "name"},
]


def add_settings(archive: Archive, folder: Document) -> list[str]:
    """Add ours to what the folder has or inherits. Returns the names of the files that changed."""
    files = (
        (".histomicsui_config.yaml", "annotationGroups", _with_groups),
        (".large_image_config.yaml", "itemList", _with_columns),
    )
    return [name for name, key, merge in files if _update(archive, folder, name, key, merge)]


def _update(
    archive: Archive, folder: Document, name: str, key: str, merge: Callable[[Document], Document]
) -> bool:
    items = archive.listItem(folder["_id"], name=name)
    file = next((file for item in items for file in archive.listFile(item["_id"])), None)
    content = archive.file_bytes(file) if file else b""
    try:
        own = dict(yaml.safe_load(content) or {"__inherit__": True})
        inherited = archive.get(f"folder/{folder['_id']}/yaml_config/{name}") or {}
        section = own.get(key) or inherited.get(key) or {}
        merged = merge(section)
    except (yaml.YAMLError, AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"{name} in {folder['name']}", "is not settings in YAML. Mend it, or remove it."
        ) from error
    if merged == section:
        return False
    if file:  # Writing YAML loses its comments.
        archive.replace_file(folder["_id"], f"{name}.before-nephroloop", content)
    text = yaml.safe_dump(own | {key: merged}, sort_keys=False, allow_unicode=True)
    archive.replace_file(folder["_id"], name, text.encode())
    return True


def _with_groups(section: Document) -> Document:
    groups = section.get("groups") or [_UNCHOSEN]
    names, keys = ({group.get(field) for group in groups} for field in ("id", "hotkey"))
    added = [
        {"id": group.name, **style_of(group.name)}
        | ({"hotkey": group.hotkey} if group.hotkey and group.hotkey not in keys else {})
        for group in CLASSES
        if group.name not in names and group.layer != INFLAMMATION
    ]
    return (section or {"replaceGroups": True}) | {"groups": [*groups, *added]}


def _with_columns(section: Document) -> Document:
    columns = section.get("columns") or _SLIDE_COLUMNS
    titles = {name: LABELS[name][0].split(",")[0] for name in COLUMNS}
    ours = [
        {"type": "metadata", "value": f"{COLUMNS_KEY}.{name}", "title": title}
        for name, title in (titles | {"grades": "Grades", "flags": "Flags"}).items()
    ]
    values = {column.get("value") for column in columns}
    return section | {"columns": [*columns, *(c for c in ours if c["value"] not in values)]}
