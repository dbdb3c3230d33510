"""The slides of a folder or collection, and what has become of each."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from nephroloop.archive import metadata
from nephroloop.archive.client import Archive, Document
from nephroloop.archive.connection import items_in, walk
from nephroloop.archive.model_registry import current_model_id
from nephroloop.archive.store import ArchiveStore
from nephroloop.datasets.pairing import is_label_file, is_slide_file
from nephroloop.errors import ArchiveError, InputError
from nephroloop.options.cohorts import BatchOptions
from nephroloop.report.thumbnail import THUMBNAIL_PX
from nephroloop.saving import save
from nephroloop.scoring.cohort import WAITING, CohortSlide

_ITEMS_AT_ONCE = 100


@dataclass(eq=False, kw_only=True)
class BatchSlide(CohortSlide):
    id: str
    file_id: str
    folder: Document
    wanted: Document
    """The record of the run that would finish it."""
    options: BatchOptions
    attempts: int = 0
    earlier_failure: Document = field(default_factory=dict)
    """As its item had it before this batch."""
    earlier_sources: Document | None = None
    """Those of its scores, if they were out of date before this batch and not marked so."""

    def is_done(self, item: Document) -> bool:
        """Whether the item has scores of the run that is wanted."""
        scores, sources = metadata.scores_of(item), metadata.sources_of(item)
        if not (scores and self.wanted.items() <= metadata.run_of(item).items()):
            return False
        takes_scale = self.options.overrule_scale or sources.get("scale_is_fallback")
        if takes_scale and self.options.um_per_px not in (None, scores["um_per_px"]):
            return False
        if item["meta"].get(metadata.OUT_OF_DATE_KEY) or sources == self.earlier_sources:
            return False
        return not metadata.is_for_another_stain(item, self.folder)

    def take_result(self, item: Document) -> None:
        """Its scores or, if a job has refused it since the batch began, the reason."""
        if self.is_done(item):
            self.take_scores(metadata.scores_of(item))
        elif (failure := metadata.failure_of(item)) and failure != self.earlier_failure:
            self.fail(failure["reason"])


def list_slides(
    archive: Archive, place: Document, version: str, options: BatchOptions, pictures: Path
) -> list[BatchSlide]:
    """Each folder that has work to do is checked for write access."""
    slides, is_watched = [], archive.has_server_plugin()

    def listed(path: str, folder: Document, wanted: Document, item: Document) -> BatchSlide:
        file_id = item.get("largeImage", {}).get("fileId", "")
        slide = BatchSlide(
            **metadata.identity_of(item, folder),
            place={"folder": path, "item_id": item["_id"]},
            link=archive.viewer_address(item),
            picture=partial(_picture, archive, item["_id"], _picture_path(pictures, item)),
            id=item["_id"],
            file_id=file_id,
            folder=folder,
            wanted=wanted,
            options=options,
            earlier_failure=metadata.failure_of(item),
        )
        if not file_id:
            slide.fail(
                "The archive cannot show it: it is empty, damaged or cut off. Upload it again."
            )
        elif slide.is_done(item):
            _take_if_current(archive, slide, item, is_watched)
        return slide

    with ThreadPoolExecutor(4) as pool:
        for path, folder in walk(archive, place):
            wanted = metadata.run_record(current_model_id(folder), version, options.layers)
            items, own = filter(_is_slide, items_in(archive, folder)), list[BatchSlide]()
            while some := list(islice(items, _ITEMS_AT_ONCE)):
                own += pool.map(partial(listed, path, folder, wanted), some)
            if any(slide.result == WAITING for slide in own):
                archive.writable_folder(folder["_id"])
            slides += sorted(own, key=lambda slide: slide.name)
    return slides


def _is_slide(item: Document) -> bool:
    name = item["name"]
    return is_slide_file(name) or ("largeImage" in item and not is_label_file(name))


def _take_if_current(archive: Archive, slide: BatchSlide, item: Document, is_watched: bool) -> None:
    """One that was edited since its scores is done again, which keeps the edits.

    The server plugin marks such scores, so where it runs they need no request. It does not see
    what a copy of an item left behind, nor a class map that was moved.
    """
    sources = metadata.sources_of(item)
    is_sure = is_watched and sources.get("item") == item["_id"] and not sources.get("class_map")
    try:
        if is_sure or ArchiveStore(archive, item, slide.folder).has_current_scores():
            slide.take_scores(metadata.scores_of(item))
        else:
            slide.earlier_sources = sources
    except InputError as error:
        slide.fail(str(error))


def _picture_path(folder: Path, item: Document) -> Path:
    """A file that gets new contents keeps its id, but changes its item's size."""
    return folder / f"{item.get('largeImage', {}).get('fileId')}-{item.get('size')}.jpg"


def _picture(archive: Archive, item_id: str, path: Path) -> bytes:
    """The server's own thumbnail, which is fetched once. The page can do without it."""
    if not path.exists():
        size = {"width": THUMBNAIL_PX, "height": THUMBNAIL_PX, "jpegQuality": 80}
        try:
            save(path, archive.get_bytes(f"item/{item_id}/tiles/thumbnail", **size))
        except ArchiveError as error:
            if error.status is None:
                raise
            return b""
    return path.read_bytes()
