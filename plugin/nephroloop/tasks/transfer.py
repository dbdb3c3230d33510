"""The tasks Import and Export."""

import io
import logging
import zipfile
from collections.abc import Sequence
from typing import TYPE_CHECKING

from nephroloop.errors import InputError, LabelError
from nephroloop.options.choices import Scope
from nephroloop.options.transfer import ClassOrder, ExportOptions, ImportOptions
from nephroloop.plurals import counted
from nephroloop.tasks.job import Job, finishing
from nephroloop.tasks.spec import Task

if TYPE_CHECKING:
    from nephroloop.annotations.layer import Layer
    from nephroloop.archive.client import Document

logger = logging.getLogger(__name__)


def run_import(job: Job) -> None:
    options = job.options(ImportOptions)
    pairs = [(job.item, [job.archive.getFile(options.labels)])] if options.labels else _pairs(job)
    failed = 0
    for done, (item, files) in enumerate(pairs):
        job.progress(done / len(pairs), f"Importing into {item['name']}")
        try:
            _import(job, item, files, options.complete)
        except InputError as error:
            if options.labels:
                raise
            logger.error("%s Nothing was imported into %s.", error, item["name"])
            failed += 1
    if failed:
        raise InputError(f"{failed} of {len(pairs)} slides", "got nothing. See the lines above.")
    job.progress(1, f"Imported into {counted(len(pairs), 'slide')}")


def _pairs(job: Job) -> list[tuple["Document", list["Document"]]]:
    from nephroloop.archive.connection import items_in
    from nephroloop.archive.folder import slide_items
    from nephroloop.datasets.pairing import is_label_file, pair_by_name

    source = job.archive.getFolder(job.arguments.labels_folder or job.folder["_id"])
    labels = {i["name"]: i for i in items_in(job.archive, source) if is_label_file(i["name"])}
    slides = {item["name"]: item for item in slide_items(job.archive, job.folder)}
    pairing = pair_by_name(slides, labels)
    for name, reason in pairing.unpaired.items():
        print(f"Not paired: {name} {reason}.")
    for name in (name for name, found in pairing.labels_of.items() if not found):
        print(f"Not paired: the slide {name} has no label file.")
    pairs = [
        (
            slides[name],
            [file for label in found for file in job.archive.listFile(labels[label]["_id"])],
        )
        for name, found in pairing.labels_of.items()
        if found
    ]
    if not pairs:
        raise InputError(
            f"The folder {source['name']}",
            "has no label file that is named as a slide is. Upload x.xml, x.geojson, x.json or "
            "x.mask.png for each slide x.svs, or choose one file for this slide.",
        )
    return pairs


def _import(job: Job, item: "Document", files: Sequence["Document"], is_complete: bool) -> None:
    from nephroloop.annotations.corrections.importing import joined, with_imported
    from nephroloop.annotations.formats.files import parse_layers
    from nephroloop.annotations.formats.limits import check_size
    from nephroloop.archive.annotations import SlideAnnotations
    from nephroloop.archive.slides import open_item

    slide, layers = open_item(job.archive, item, um_per_px=1), []  # No length is needed.
    for file in files:
        check_size(file["name"], file["size"])
        own = parse_layers(
            file["name"], job.archive.file_bytes(file), job.arguments.classes or (), slide
        )
        _check_named(file["name"], own)
        layers += own
    layers = joined(layers)
    annotations = SlideAnnotations(job.archive, item)
    rounds = [with_imported(annotations.current(), layer, is_complete) for layer in layers]
    with finishing():
        annotations.post(list(filter(None, rounds)))
        annotations.mark_reviewed([layer.name for layer in layers if is_complete])
    for layer, posted in zip(layers, rounds, strict=True):
        print(
            f"{item['name']}, {layer.name}: {counted(len(layer.objects), 'outline')}"
            + ", all there already" * (not posted)
            + "."
        )


def _check_named(source: str, layers: Sequence["Layer"]) -> None:
    from nephroloop.annotations.formats.imagescope import UNNAMED

    if any(shape.group.startswith(UNNAMED) for layer in layers for shape in layer.shapes):
        raise LabelError(
            source, "has layers with no name. Give their classes, in order, in Classes."
        )


def run_export(job: Job) -> None:
    from nephroloop.annotations.formats.files import encode_layers
    from nephroloop.archive.annotations import SlideAnnotations
    from nephroloop.archive.folder import annotated_items
    from nephroloop.archive.slides import open_item

    options, classes = job.options(ExportOptions), job.arguments.classes or ()

    def encode(item: "Document", layers: Sequence["Layer"]) -> dict[str, bytes]:
        name = item["name"].replace("/", "_") + ExportOptions.SUFFIXES[options.format]
        return encode_layers(name, layers, classes, open_item(job.archive, item, um_per_px=1))

    if options.scope == Scope.SLIDE:
        encoded = encode(job.item, SlideAnnotations(job.archive, job.item).required())
        with finishing():
            for name, content in encoded.items():
                print(f"{name}: {job.attach(name, content)}")
        return
    bundle, slides = io.BytesIO(), 0
    with zipfile.ZipFile(bundle, "w", zipfile.ZIP_DEFLATED) as files:
        for found in annotated_items(job.archive, job.folder, job.progress):
            slides += 1
            for name, content in encode(found.item, found.layers).items():
                files.writestr(name, content)
    name = f"Outlines of {job.folder['name']} ({options.format}).zip"
    with finishing():
        print(f"{counted(slides, 'slide')}: {job.publish(name, bundle.getvalue())}")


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
