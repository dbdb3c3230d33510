"""Our tasks and their jobs, as a client sees them."""

import re
from dataclasses import dataclass
from typing import Any

from nephroloop.archive.client import Archive, Document
from nephroloop.errors import ArchiveError, InputError

_WAITING, _SUCCESS, _ENDED = (0, 1), 3, (3, 4, 5)
_INACTIVE = 0


@dataclass(frozen=True)
class RemoteJob:
    document: Document

    @property
    def id(self) -> str:
        return self.document["_id"]

    @property
    def is_waiting(self) -> bool:
        return self.document["status"] in _WAITING and not self.has_lost_its_status

    @property
    def has_lost_its_status(self) -> bool:
        """It runs, but will never be marked as ended. Our server plugin prevents that.

        slicer_cli_web 1.5.14 can save a new job's status over what the worker has just set.
        """
        return self.document["status"] == _INACTIVE and bool(self.document.get("progress"))

    @property
    def has_ended(self) -> bool:
        return self.document["status"] in _ENDED

    @property
    def has_succeeded(self) -> bool:
        return self.document["status"] == _SUCCESS

    @property
    def share_done(self) -> float | None:
        """None until the task reports any progress. It is 1 also when the task has refused."""
        progress = self.document.get("progress") or {}
        return progress["current"] / progress["total"] if progress.get("total") else None

    def address(self, archive: Archive) -> str:
        """Of its page, which shows its log."""
        return f"{archive.urlBase.removesuffix('api/v1/')}#job/{self.id}"

    @property
    def log(self) -> str:
        return "".join(self.document.get("log") or ())

    @property
    def last_words(self) -> str:
        """Its last progress message, which is its error if it failed by itself."""
        said = (self.document.get("progress") or {}).get("message")
        return said or (self.log.strip().splitlines() or ["it left no log"])[-1]


@dataclass(frozen=True)
class RemoteTask:
    archive: Archive
    id: str
    image: str
    version: str

    def submit(self, file_id: str, **form: Any) -> RemoteJob:
        form |= {"slide": file_id, "girderApiUrl": "", "girderToken": ""}
        return RemoteJob(self.archive.post(f"slicer_cli_web/cli/{self.id}/run", data=form))


def find_task(archive: Archive, name: str, image: str | None = None) -> RemoteTask:
    """Of the image that is named or, if the archive has several of ours, the last one added."""
    listed = [cli for cli in archive.get("slicer_cli_web/cli") if cli["name"] == name]
    for cli in sorted(listed, key=lambda cli: cli["_id"], reverse=True):
        xml = archive.get(f"slicer_cli_web/cli/{cli['_id']}")["xml"]
        version = re.search(r"<version>(.*?)</version>", xml)
        if version and "<category>nephroloop<" in xml and image in (None, cli["image"]):
            return RemoteTask(archive, cli["_id"], cli["image"], version[1])
    raise InputError(
        f"The archive at {archive.urlBase}",
        f"has no {name} task of {image or 'nephroloop'}. "
        "Its admin adds that with 'nephroloop install'.",
    )


def look_up(archive: Archive, job_id: str) -> RemoteJob:
    return RemoteJob(archive.get(f"job/{job_id}"))


def cancel(archive: Archive, job_id: str) -> bool:
    """False if it has ended, or was deleted."""
    try:
        return not look_up(archive, job_id).has_ended and bool(archive.put(f"job/{job_id}/cancel"))
    except ArchiveError as error:
        if error.status != 400:
            raise
        return False
