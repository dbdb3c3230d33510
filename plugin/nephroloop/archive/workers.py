"""What an archive knows of its workers."""

from dataclasses import dataclass

from nephroloop.archive.client import Archive
from nephroloop.errors import ArchiveError

_NOT_ALLOWED = 401, 403


@dataclass(frozen=True)
class Workers:
    count: int = 0
    slots: int = 0
    """How many jobs they can run at once."""
    running: int = 0
    has_broker: bool = True


def find_workers(archive: Archive) -> Workers | None:
    """None if this user may not ask. The server takes five seconds to hear from them all."""
    try:
        status = archive.get("worker/status")
    except ArchiveError as error:
        if error.status not in _NOT_ALLOWED:
            raise
        return None
    if not isinstance(status, dict):
        return Workers(has_broker=False)
    pools = (worker.get("pool", {}) for worker in (status["stats"] or {}).values())
    return Workers(
        count=len(status["ping"] or ()),
        slots=sum(pool.get("max-concurrency", 1) for pool in pools),
        running=sum(map(len, status["active"].values())),
    )


def has_workers(archive: Archive) -> bool:
    workers = find_workers(archive)
    return bool(workers and workers.count)
