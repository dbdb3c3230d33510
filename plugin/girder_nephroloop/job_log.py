"""Tidy the logs of nephroloop's jobs as they arrive from the worker.

girder-worker 0.10.7 prints the job's token, and follows every refusal with a traceback of its own.
A task cannot know the archive's address as a browser does, so it prints only a result's path.
"""

import re
from typing import Any
from urllib.parse import urljoin, urlsplit

import cherrypy
from girder import events
from girder.models.setting import Setting
from girder.utility.server import getApiRoot
from girder_jobs.models.job import Job

_API_URL = "nephroloopApiUrl"
_TOKEN = re.compile(r"(?<='--girderToken', ')\w+")
_RESULT_PATH = re.compile(r"(?<!\S)/api/v1(?=/file/)")
_WORKERS_TRACEBACK = re.compile(r"DockerException: Non-zero exit code .*\((\d+)\)\.\n(?:  .*\n)*")
_KILLED = "137"


def install() -> None:
    events.bind("model.job.save", "nephroloop.job_log", _note_the_browsers_address)
    events.bind("jobs.job.update", "nephroloop.job_log", _tidy_new_lines)


def _is_ours(job: dict[str, Any]) -> bool:
    """A job's type is its image and task. The panel too knows our images by their name."""
    return "nephroloop" in job["type"].lower()


def _note_the_browsers_address(event: Any) -> None:
    """It is that of the viewer's page which starts the job, or else the admin's setting."""
    if "_id" in (job := event.info) or not _is_ours(job):
        return
    page = cherrypy.request.headers.get("Referer", "")
    if urlsplit(page).path.endswith(f"/{Setting().get('histomicsui.webroot_path')}"):
        job[_API_URL] = urljoin(page, getApiRoot())
    elif home := Setting().get("core.server_root"):
        job[_API_URL] = urljoin(f"{home.rstrip('/')}/", getApiRoot())


def _tidy_new_lines(event: Any) -> None:
    job, update = event.info["job"], event.info["params"]
    if not (update["log"] and _is_ours(job)):
        return
    log = _WORKERS_TRACEBACK.sub(_how_it_ended, _TOKEN.sub("(hidden)", update["log"]))
    log = _RESULT_PATH.sub(lambda path: job.get(_API_URL, path[0]), log)
    if log != update["log"]:
        event.preventDefault()
        Job().updateJob(job, **update | {"log": log})


def _how_it_ended(failure: re.Match[str]) -> str:
    if failure[1] == _KILLED:
        return "The task was killed, most likely because the worker ran out of memory.\n"
    return f"The task ended with exit code {failure[1]}.\n"
