"""The entry point that the archive calls: `--list_cli`, `TASK --xml`, or `TASK` with its form."""

import json
import logging
import sys
from collections.abc import Sequence

from nephroloop.cancelling import stop_on_cancel
from nephroloop.cli.console import run_command
from nephroloop.cli.process import run_to_exit
from nephroloop.errors import NephroloopError, OptionError
from nephroloop.tasks.case import CASE
from nephroloop.tasks.diagnosis import CLASSIFY, TRAIN_CLASSIFIER
from nephroloop.tasks.job import Job, JobProgress, revoking_token
from nephroloop.tasks.measure import MEASURE
from nephroloop.tasks.models import MODEL
from nephroloop.tasks.panel import OUTLINE, RESCORE
from nephroloop.tasks.queue import QUEUE
from nephroloop.tasks.report import REPORT
from nephroloop.tasks.retrain import RETRAIN
from nephroloop.tasks.segment import SEGMENT
from nephroloop.tasks.study import AGREE, OUTCOME
from nephroloop.tasks.transfer import EXPORT, IMPORT

logger = logging.getLogger(__name__)

TASKS = {
    task.name: task
    for task in (
        SEGMENT,
        REPORT,
        CASE,
        RETRAIN,
        QUEUE,
        MODEL,
        MEASURE,
        IMPORT,
        EXPORT,
        TRAIN_CLASSIFIER,
        CLASSIFY,
        AGREE,
        OUTCOME,
        RESCORE,
        OUTLINE,
    )
}


def start() -> int:
    return run_to_exit(main)


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _run(list(sys.argv[1:] if argv is None else argv)))


def _run(argv: list[str]) -> int:
    if argv == ["--list_cli"]:
        print(json.dumps({name: {"type": "python"} for name in TASKS}, indent=2))
        return 0
    if not argv or argv[0] not in TASKS:
        raise OptionError("nephroloop-task", f"needs --list_cli, or a task: {', '.join(TASKS)}.")
    task = TASKS[argv[0]]
    if argv[1:] == ["--xml"]:
        print(task.to_xml())
        return 0
    stop_on_cancel()
    progress = JobProgress()
    try:
        with progress.beating(), revoking_token(argv):
            task.run(Job.connect(task.parse(argv[1:]), progress))
    except NephroloopError as error:
        logger.error("%s", message := task.in_form_words(str(error)))
        progress(1, message)
        return error.exit_code
    return 0
