"""The lab's map of class names, in a folder of the archive."""

from nephroloop.annotations.class_map import ClassMap, check_map_size
from nephroloop.archive.client import Archive
from nephroloop.errors import ArchiveError
from nephroloop.options.choices import CLASS_MAP_FILE

_FORBIDDEN = (401, 403)


def class_map_of(archive: Archive, folder_id: str) -> ClassMap:
    """The map in that folder, or else in the nearest folder above it that the user may read."""
    try:
        while True:
            for item in archive.listItem(folder_id, name=CLASS_MAP_FILE):
                for file in archive.listFile(item["_id"]):
                    check_map_size(CLASS_MAP_FILE, file["size"])
                    return ClassMap.from_file(CLASS_MAP_FILE, archive.file_bytes(file))
            folder = archive.getFolder(folder_id)
            if folder["parentCollection"] != "folder":
                return ClassMap()
            folder_id = folder["parentId"]
    except ArchiveError as error:
        if error.status not in _FORBIDDEN:
            raise
        return ClassMap()
