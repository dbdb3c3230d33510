"""DSA's own Celery worker, with each "container" a child process. It runs in the archive's Python.

Arguments, tokens, progress and cancelling remain girder_worker's and slicer_cli_web's code.
TASK_COMMAND, a JSON list, stands for the image's entry point.
"""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from typing import Any

from girder_worker.app import app
from girder_worker.docker import tasks, utils
from girder_worker.docker.io import FDReadStreamConnector, FileDescriptorReader, StdStreamWriter
from slicer_cli_web.girder_worker_plugin import direct_docker_run

GRACE_SECONDS = 10  # As "docker stop" gives.


class Child:
    """The part of a docker-py container that girder_worker uses. Our tasks need no mounts."""

    def __init__(self, image: str, args: list[Any], **docker_options: Any) -> None:
        self.process = subprocess.Popen(
            [*json.loads(os.environ["TASK_COMMAND"]), *map(str, args)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
        )

    @property
    def status(self) -> str:
        return "running" if self.process.poll() is None else "exited"

    def stop(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def reload(self) -> None:
        """A process has no cached state to refresh."""

    def remove(self) -> None:
        """A process leaves nothing behind."""


def follow(task: Any, child: Child, readers: list[Any], writers: list[Any]) -> None:
    """Send the child's output to the job's log and progress bar until it ends or is cancelled."""
    progress_parser = readers[0].output
    process = child.process
    pipes = (process.stdout, progress_parser), (process.stderr, StdStreamWriter(sys.stderr))
    with ExitStack() as stack:
        stack.enter_context(process)
        stack.callback(child.stop)
        utils.select_loop(
            exit_condition=lambda: child.status == "exited" or task.canceled,
            readers=[
                FDReadStreamConnector(FileDescriptorReader(os.dup(pipe.fileno())), writer)
                for pipe, writer in pipes
                if pipe
            ],
            writers=writers,
        )
    if process.returncode and not task.canceled:
        raise RuntimeError(f"The task exited with code {process.returncode}.")


# In girder-worker 0.10.7 and slicer_cli_web 1.5.14, only these five would call a Docker daemon.
tasks._run_container = Child
tasks._run_select_loop = follow
utils.chmod_writable = lambda paths: None
direct_docker_run._has_image = lambda image: True
direct_docker_run._adjust_docker_path = lambda path: path

if __name__ == "__main__":
    app.worker_main(["worker", *sys.argv[1:]])
