"""One writer at a time for each slide's annotations, across all of the server's processes.

large_image 1.35 saves an annotation by loading, changing and replacing all of it, with no version
check. The lock is a lease in MongoDB, so one that a dead process held runs out by itself.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bson import ObjectId
from girder.exceptions import RestException
from girder.models.item import Item
from pymongo.errors import DuplicateKeyError

_LEASE_SECONDS = 15
_WAIT_SECONDS = 60
_NEW_EXPIRY = {"$add": ["$$NOW", 1000 * _LEASE_SECONDS]}  # By the database's clock.


@contextmanager
def slide_lock(item_id: ObjectId) -> Iterator[None]:
    leases = Item().database["nephroloop_lock"]
    lease = {"_id": item_id, "holder": ObjectId()}
    _acquire(leases, lease)
    released = threading.Event()

    def renew() -> None:
        while not released.wait(_LEASE_SECONDS / 5):
            leases.update_one(lease, [{"$set": {"expires": _NEW_EXPIRY}}])

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        released.set()
        leases.delete_one(lease)


def _acquire(leases: Any, lease: dict[str, ObjectId]) -> None:
    deadline = time.monotonic() + _WAIT_SECONDS
    while time.monotonic() < deadline:
        try:
            leases.update_one(lease, [{"$set": {"expires": _NEW_EXPIRY}}], upsert=True)
            return
        except DuplicateKeyError:
            leases.delete_one({"_id": lease["_id"], "$expr": {"$lt": ["$expires", "$$NOW"]}})
            time.sleep(0.02)
    raise RestException("Another save to this slide is taking too long. Try again.", 503)
