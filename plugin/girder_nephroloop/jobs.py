"""Keep a job's status from being overwritten just after it is submitted.

slicer_cli_web 1.5.14 loads the job, adds its parameters, and saves all of it. If the worker has
begun meanwhile, the status goes back to inactive, from which it never reaches success.
"""

from typing import Any

from girder import events
from girder_jobs.models.job import Job

_ADDED = ("_original_params", "_original_name", "_original_path")


def install() -> None:
    events.bind("model.job.save", "nephroloop", _save_only_what_was_added)


def _save_only_what_was_added(event: Any) -> None:
    job = event.info
    if "_id" in job and all(key in job for key in _ADDED):
        not_yet = {"_id": job["_id"], _ADDED[0]: {"$exists": False}}
        if Job().update(not_yet, {"$set": {key: job[key] for key in _ADDED}}).matched_count:
            event.preventDefault()
