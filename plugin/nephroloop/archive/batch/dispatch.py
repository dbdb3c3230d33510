"""Keep a few jobs in flight until every slide has a result or a reason."""

import logging
import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from nephroloop.archive import jobs
from nephroloop.archive.batch.slides import BatchSlide
from nephroloop.archive.client import Archive
from nephroloop.archive.workers import has_workers
from nephroloop.errors import ArchiveError, InputError
from nephroloop.options.cohorts import BatchOptions
from nephroloop.progress import Progress, slides_left
from nephroloop.saving import save_json
from nephroloop.scoring.cohort import FAILED, WAITING

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
# A job loads its model once, which on a GPU takes longer than a slide does.
_MOST_SLIDES_IN_A_JOB = 8
_MOST_SILENCES = 40  # Once a job has run. Two thorough Retrains can hold both workers this long.


@dataclass
class _RunningJob:
    slides: list[BatchSlide]
    updated: str = ""
    heard: float = field(default_factory=time.monotonic)


def journal_of(path: Path) -> dict[str, list[str]]:
    """The jobs that a batch left in flight, each with its items."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[str, list[str]])
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise InputError(path, "is not a batch's list of jobs. Delete it.") from error


class Dispatcher:
    def __init__(
        self,
        archive: Archive,
        task: jobs.RemoteTask,
        form: dict[str, str],
        options: BatchOptions,
        journal: Path,
    ) -> None:
        self._archive, self._task, self._form = archive, task, form
        self._options, self._journal = options, journal
        self._running: dict[str, _RunningJob] = {}
        self._queue: deque[BatchSlide] = deque()
        self._heard, self._has_run, self._silences = time.monotonic(), False, 0

    def run(self, slides: Sequence[BatchSlide], progress: Progress) -> None:
        waiting = {slide.id: slide for slide in slides if slide.result == WAITING}
        total, started = len(waiting), time.monotonic()
        for job_id, items in journal_of(self._journal).items():
            if own := [waiting.pop(item) for item in items if item in waiting]:
                self._running[job_id] = _RunningJob(own)
        self._queue += waiting.values()
        while self._queue or self._running:
            while self._queue and len(self._running) < self._options.jobs:
                self._submit()
            time.sleep(_POLL_SECONDS)
            for job_id in list(self._running):
                self._follow(job_id)
            if time.monotonic() - self._heard > self._options.patience:
                self._after_silence()
            done = total - len(self._queue) - sum(len(f.slides) for f in self._running.values())
            progress(done / total, slides_left(done, total, time.monotonic() - started))
        self._journal.unlink(missing_ok=True)

    def _submit(self) -> None:
        """A slide that is tried again goes alone, so that it can take no other down with it."""
        size = min(_MOST_SLIDES_IN_A_JOB, math.ceil(len(self._queue) / self._options.jobs))
        slides = [first := self._queue.popleft()]
        while self._queue and len(slides) < size and not first.attempts:
            if self._queue[0].folder is not first.folder or self._queue[0].attempts:
                break
            slides.append(self._queue.popleft())
        items = ",".join(slide.id for slide in slides)
        try:
            job = self._task.submit(first.file_id, **self._form, more_items=items)
        except ArchiveError as error:
            if error.status == 401:
                raise
            self._queue.extendleft(reversed(slides[1:]))
            return self._settle(first, f"Its job could not be queued. {error}")
        self._running[job.id] = _RunningJob(slides)
        save_json(self._journal, {i: [c.id for c in f.slides] for i, f in self._running.items()})

    def _follow(self, job_id: str) -> None:
        running, now = self._running[job_id], time.monotonic()
        try:
            job = jobs.look_up(self._archive, job_id)
        except ArchiveError as error:
            if error.status not in (400, 403):
                raise
            return self._finish(job_id, "Its job was deleted.")
        if job.document["updated"] != running.updated and not job.is_waiting:
            running.updated, running.heard = job.document["updated"], now
            self._heard, self._has_run, self._silences = now, True, 0
        if job.has_ended or (
            job.has_lost_its_status and all(map(self._has_result, running.slides))
        ):
            self._finish(job_id, f"Its job failed: {job.last_words}")
        elif not job.is_waiting and now - running.heard > self._options.patience:
            jobs.cancel(self._archive, job_id)
            self._finish(job_id, "Its worker fell silent.")

    def _has_result(self, slide: BatchSlide) -> bool:
        """Whether it has its scores by now, or was refused. Either is recorded."""
        if slide.result == WAITING:
            try:
                slide.take_result(self._archive.getItem(slide.id))
            except ArchiveError as error:
                if error.status not in (400, 403):
                    raise
                slide.fail("It was deleted or moved during the batch.")
        return slide.result != WAITING

    def _finish(self, job_id: str, trouble: str) -> None:
        for slide in self._running.pop(job_id).slides:
            self._settle(slide, trouble)

    def _settle(self, slide: BatchSlide, trouble: str) -> None:
        """It has its result, or is tried again, or has failed."""
        slide.attempts += 1
        if not self._has_result(slide):
            if slide.attempts <= self._options.retries:
                return self._queue.append(slide)
            slide.fail(trouble)
        if slide.result == FAILED:
            logger.error("%s failed. %s", slide.name, slide.reason)

    def _after_silence(self) -> None:
        """A dead worker keeps the jobs that it had reserved, so they are queued afresh, once."""
        self._silences, self._heard = self._silences + 1, time.monotonic()
        if self._has_run and self._silences == 1:
            return self._take_back()
        if self._has_run and self._silences == 2:
            logger.warning("No worker takes the jobs. They may be busy, so the batch waits.")
        is_waiting = self._has_run and self._silences < _MOST_SILENCES
        if not (is_waiting or has_workers(self._archive)):
            self._take_back()
            self._journal.unlink(missing_ok=True)
            raise ArchiveError(
                "No worker",
                f"took a job in {self._silences * self._options.patience:g} s, so the batch's jobs "
                "were cancelled. Start the archive's workers or, if they are only busy, raise "
                "--patience.",
            )

    def _take_back(self) -> None:
        for job_id in list(self._running):
            jobs.cancel(self._archive, job_id)
            self._queue.extendleft(self._running.pop(job_id).slides)
