"""The tasks Import and Export."""

import io
import logging
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from nephroloop.cancelling import finishing
from nephroloop.errors import InputError
from nephroloop.options.choices import Scope
from nephroloop.options.transfer import ClassOrder, ExportOptions, ImportOptions
from nephroloop.plurals import counted
from nephroloop.tasks.job import Job
from nephroloop.tasks.spec import Task

if TYPE_CHECKING:
    from nephroloop.archive.client import Document
    from nephroloop.archive.store import ArchiveStore

logger = logging.getLogger(__name__)


def run_import(job: Job) -> None:
    from nephroloop.archive.folder import paired_label_files
    from nephroloop.workflows.transfer import import_labels

    archive, options, failed = job.archive, job.options(ImportOptions), 0
    if options.labels:
        pairs = [(job.item, [archive.getFile(options.labels)])]
    else:
        source = archive.getFolder(options.labels_folder or job.folder["_id"])
        pairs = paired_label_files(archive, job.folder, source)
    for done, (item, files) in enumerate(pairs):
        job.progress(done / len(pairs), f"Importing into {item['name']}")
        try:
            store, classes = _unscaled(job, item), job.arguments.classes or ()
            print(*import_labels(store, _read(job, files), classes, options.complete), sep="\n")
        except InputError as error:
            if options.labels:
                raise
            logger.error("%s Nothing was imported into %s.", error, item["name"])
            failed += 1
    if failed:
        raise InputError(f"{failed} of {len(pairs)} slides", "got nothing. See the lines above.")
    job.progress(1, f"Imported into {counted(len(pairs), 'slide')}")


def run_export(job: Job) -> None:
    from nephroloop.archive.folder import ItemStores, slide_items
    from nephroloop.workflows.annotated_slides import with_layers
    from nephroloop.workflows.transfer import exported_labels

    options, classes = job.options(ExportOptions), job.arguments.classes or ()
    if options.scope == Scope.SLIDE:
        files = exported_labels(store := _unscaled(job, job.item), options.format, classes)
        with store.writing():
            for name, content in files.items():
                print(f"{name}: {store.save_file(name, content)}")
        return
    bundle, slides = io.BytesIO(), 0
    stores = ItemStores(slide_items(job.archive, job.folder), partial(_unscaled, job))
    with zipfile.ZipFile(bundle, "w", zipfile.ZIP_DEFLATED) as zipped:
        for store, _ in with_layers(stores, job.progress):
            slides += 1
            for name, content in exported_labels(store, options.format, classes).items():
                zipped.writestr(name, content)
    name = f"Outlines of {job.folder['name']} ({options.format}).zip"
    with finishing():
        print(f"{counted(slides, 'slide')}: {job.publish(name, bundle.getvalue())}")


def _unscaled(job: Job, item: "Document") -> "ArchiveStore":
    """Outlines are in pixels, so a slide with no pixel size will do."""
    from nephroloop.archive.store import ArchiveStore

    return ArchiveStore(job.archive, item, job.folder, fallback_um_per_px=1)


def _read(job: Job, files: Sequence["Document"]) -> Iterator[tuple[str, bytes]]:
    from nephroloop.annotations.formats.limits import check_size

    for file in files:
        check_size(file["name"], file["size"])
        yield file["name"], job.archive.file_bytes(file)


IMPORT = Task(
    name="Import",
    description="Bring in outlines that people drew in ImageScope, QuPath, ASAP, labelme or "
    "another plugin. Untouched, it pairs this folder's label files with its slides by name.",
    options=(ImportOptions, ClassOrder),
    visible=("labels", "complete", "classes"),
    run=run_import,
)
EXPORT = Task(
    name="Export",
    description="Save the outlines as they now stand, with all corrections, for another program.",
    options=(ExportOptions, ClassOrder),
    visible=("format", "scope"),
    run=run_export,
)
