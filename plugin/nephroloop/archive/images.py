"""Add a Docker image's tasks to an archive."""

import re
import time

from nephroloop.archive.client import Archive
from nephroloop.archive.jobs import RemoteJob, look_up
from nephroloop.errors import ArchiveError, InputError
from nephroloop.progress import Progress

# slicer_cli_web 1.5.14 gives the cause of a failure only in the job's log, in these words.
_CURES = {
    "Failed to create the Docker Client": "Girder cannot reach Docker. Mount /var/run/docker.sock "
    "in its container, and let its user open that.",
    "FAILURE: Could not find": "Build it on the archive's host, or push it to a registry that the "
    "archive can reach.",
    "FAILURE: ": "It does not start there, or is not nephroloop's. Try it on the archive's host "
    "with: docker run --rm {image} --list_cli",
}


def register_image(archive: Archive, image: str, pull: bool, progress: Progress) -> None:
    """The server runs the image to ask for its tasks, so it must be able to reach Docker."""
    if not (archive.get("user/me") or {}).get("admin"):
        raise InputError("Only the archive's admin", "can add an image. Use an admin's API key.")
    pulling = {"pull": "true"} if pull else {}  # Girder 5 reads "false" as true.
    job = RemoteJob(archive.put("slicer_cli_web/docker_image", {"name": f'"{image}"', **pulling}))
    while not (job := look_up(archive, job.id)).has_ended:
        progress(0, f"Adding {image}")
        time.sleep(0.5)
    if job.has_succeeded:
        return
    reason, cure = job.last_words, f"Its log is at {job.address(archive)}"
    for words in _CURES:
        if failure := re.search(rf"{words}.*\n?.*", job.log):
            reason, cure = " ".join(failure[0].split()), _CURES[words].format(image=image)
            break
    raise ArchiveError(f"The image {image}", f"could not be added ({reason[:300]}). {cure}")
