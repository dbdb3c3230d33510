"""Check that nephroloop works on an archive, and name the cure for whatever does not."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from nephroloop import __version__
from nephroloop.archive import jobs, metadata
from nephroloop.archive.client import Archive, Document
from nephroloop.archive.workers import find_workers
from nephroloop.errors import ArchiveError, InputError
from nephroloop.models.cuda import NO_DRIVER
from nephroloop.plurals import counted
from nephroloop.progress import Progress
from nephroloop.synthetic.biopsy import draw_biopsy

OK, WARNING, FAILED = "ok", "warning", "FAILED"
_START_SECONDS = 30
_END_SECONDS = 900  # A worker may have to pull the image first.
_ADD_THE_PLUGIN = (
    "Run this from nephroloop's source, in Girder's Python environment, and restart Girder: "
    "pip install ./plugin/girder_nephroloop (docs/how-to/deploy.md has the steps for Docker)"
)


@dataclass(frozen=True)
class Check:
    name: str
    outcome: str
    text: str

    def __str__(self) -> str:
        return f"{self.name:<9}{self.outcome:<9}{self.text}"


def check_archive(archive: Archive, image: str | None, progress: Progress) -> Iterator[Check]:
    """Each check as it ends. With no `image`, the one that the panel and `batch` use is checked."""
    try:
        task = jobs.find_task(archive, "Segment", image)
    except InputError:
        task = None
    yield check_image(archive, task)
    yield check_panel(archive, task)
    progress(0, "Asking the workers")
    yield (workers := check_workers(archive))
    if task and workers.outcome != FAILED:
        progress(0, "Running a test job")
        yield from check_job(archive, task)


def check_image(archive: Archive, task: jobs.RemoteTask | None) -> Check:
    if task is None:
        cure = "Build it with 'make image', then run: nephroloop install --image nephroloop:latest"
        return Check("Image", FAILED, f"The archive has no image of nephroloop. {cure}")
    found = f"{task.image}, version {task.version}."
    if (newest := jobs.find_task(archive, "Segment").image) != task.image:
        cure = "Remove that one in the admin console, under Plugins > Slicer CLI Web."
        return Check("Image", WARNING, f"{found} The panel uses {newest}, added later. {cure}")
    if task.version != __version__:
        cure = "Build the image and install the command from the same source."
        return Check("Image", WARNING, f"{found} This command is version {__version__}. {cure}")
    return Check("Image", OK, found)


def check_panel(archive: Archive, task: jobs.RemoteTask | None) -> Check:
    """A server that lacks the plugin gets only a warning, since every task works without it."""
    if not archive.has_server_plugin():
        release = archive.get("system/version")["release"]
        unsupported = f"The plugin needs Girder 3, and this is Girder {release}."
        return Check(
            "Panel",
            WARNING,
            "The server lacks the plugin girder-nephroloop, so the viewer has no panel and can "
            f"lose edits. {_ADD_THE_PLUGIN if release.startswith('3.') else unsupported}",
        )
    version = archive.get("nephroloop")["version"]
    found = f"girder-nephroloop, version {version}."
    if b"/panel/index.js" not in archive.viewer_page():
        return Check("Panel", FAILED, f"The viewer's page does not load it. {_ADD_THE_PLUGIN}")
    if task and "nephroloop" not in task.image.lower():
        cure = f"Tag {task.image} with such a name, and add it again."
        return Check("Panel", FAILED, f"It runs only an image with nephroloop in its name. {cure}")
    if task and task.version != version:
        return Check(
            "Panel", FAILED, f"{found} The image is version {task.version}. Upgrade the older one."
        )
    return Check("Panel", OK, found)


def check_workers(archive: Archive) -> Check:
    if (workers := find_workers(archive)) is None:
        return Check("Workers", WARNING, "This key may not ask about them. Use an admin's.")
    if not workers.has_broker:
        cure = "Start RabbitMQ, and check the archive's setting worker.broker."
        return Check("Workers", FAILED, f"Girder cannot reach its message broker. {cure}")
    if not workers.count:
        cure = "Start one. If one is running, its log says why it cannot use the message broker."
        return Check("Workers", FAILED, f"No worker answers. {cure}")
    found = f"{counted(workers.count, 'worker')}, for {counted(workers.slots, 'job')} at once."
    if workers.slots < 2:
        cure = "Set DSA_WORKER_CONCURRENCY to 2 or more."
        return Check("Workers", WARNING, f"{found} Scores will wait behind a Retrain. {cure}")
    return Check("Workers", OK, found)


def check_job(archive: Archive, task: jobs.RemoteTask) -> list[Check]:
    """Segment a small synthetic slide. The job is kept only if it failed, for its log."""
    try:
        with _test_slide(archive) as item:
            started = time.monotonic()
            job = _follow(archive, task.submit(item["largeImage"]["fileId"]))
            item = archive.getItem(item["_id"])
    except ArchiveError as error:
        return [Check("Test job", FAILED, f"It could not be run. {error}")]
    if job.is_waiting:
        return [_why_it_waits(archive)]
    run, scores = metadata.run_of(item), metadata.scores_of(item)
    if not ((job.has_succeeded or job.has_lost_its_status) and run and scores.get("glomeruli")):
        log = f"Its log is at {job.address(archive)}"
        return [Check("Test job", FAILED, f"{_why_it_failed(job, task)} {log}")]
    archive.remove(f"job/{job.id}")
    glomeruli = counted(scores["glomeruli"], "glomerulus")
    found = f"Segment found {glomeruli} on a synthetic slide in {time.monotonic() - started:.0f} s."
    return [Check("Test job", OK, found), check_device(run)]


def check_device(run: Document) -> Check:
    device, reason = run.get("device"), run.get("no_gpu_because")
    if device is None:
        return Check("Device", WARNING, "This image does not say which it used. Upgrade it.")
    if reason == NO_DRIVER:
        cure = "To use one, install the NVIDIA Container Toolkit there, and the GPU image."
        return Check("Device", OK, f"{device}. The worker's host gave the job no GPU. {cure}")
    if reason:
        return Check("Device", WARNING, f"{device}. The GPU is not used, because {reason}.")
    return Check("Device", OK, f"{device}.")


@contextmanager
def _test_slide(archive: Archive) -> Iterator[Document]:
    """It is in a private folder of the user's, which is then deleted."""
    name, user = f"nephroloop test {time.time_ns()}", archive.token_facts["userId"]
    folder = archive.createFolder(user, name, parentType="user", public=False)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            biopsy = draw_biopsy(2, cores=1, length_um=1500, um_per_px=2)
            path = biopsy.save(Path(scratch, "synthetic.tif"))
            item_id = archive.uploadFileToFolder(folder["_id"], str(path))["itemId"]
        if "largeImage" not in archive.getItem(item_id):  # An archive may leave that to its users.
            archive.post(f"item/{item_id}/tiles")
        yield archive.getItem(item_id)
    finally:
        archive.remove(f"folder/{folder['_id']}")


def _follow(archive: Archive, job: jobs.RemoteJob) -> jobs.RemoteJob:
    """The job as it was when it ended, or when it was given up and cancelled."""
    started = time.monotonic()
    try:
        while not (job := jobs.look_up(archive, job.id)).has_ended:
            is_late = time.monotonic() - started > (
                _START_SECONDS if job.is_waiting else _END_SECONDS
            )
            if is_late or (job.has_lost_its_status and job.share_done == 1):
                break
            time.sleep(0.25)
    finally:
        jobs.cancel(archive, job.id)
    return job


def _why_it_waits(archive: Archive) -> Check:
    if (workers := find_workers(archive)) and workers.running >= workers.slots > 0:
        return Check("Test job", WARNING, "Every worker is busy. Run 'nephroloop install' later.")
    return Check(
        "Test job",
        FAILED,
        f"No worker reported on it in {_START_SECONDS} s. Set the archive's worker.api_url to an "
        "address that the workers can reach, such as http://girder:8080/api/v1.",
    )


def _why_it_failed(job: jobs.RemoteJob, task: jobs.RemoteTask) -> str:
    if job.has_succeeded:
        return "Segment found none of the slide's glomeruli. Build the image again."
    if job.share_done == 1:  # A task's last progress message is its reason, with the cure.
        return job.last_words
    if job.share_done is None:
        return (
            f"The worker could not start {task.image}. If it was rebuilt since it was added, run: "
            f"nephroloop install --image {task.image}. A worker on another host needs the image "
            "too, or a registry to pull it from."
        )
    return (
        f'It stopped at "{job.last_words}". If it was killed, give the worker 2 GB of memory. If '
        "its log has a CUDA error, upgrade the NVIDIA driver, or use the CPU image."
    )
