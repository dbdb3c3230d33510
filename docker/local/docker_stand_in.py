"""A stand-in for the Docker SDK, in which a container is a child process. For the archive's Python.

It has what girder-worker 0.10.7 and slicer_cli_web 1.5.14 call, so all of their own code runs. The
host that it describes has no GPU and no registry, and its images are in the stack's images.json.
"""

import json
import os
import socket
import struct
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any, NoReturn

from docker.errors import APIError, ImageNotFound

import docker

_GRACE_SECONDS = 10  # As "docker stop" gives.
_LABELS = {"com.nvidia.volumes.needed": "nvidia_driver"}
_STDOUT, _STDERR = 1, 2


def install() -> None:
    docker.from_env = lambda **options: SimpleNamespace(
        api=SimpleNamespace(
            containers=lambda **filters: [],
            inspect_image=lambda name: _find_image(name).attrs,
            pull=_pull,
        ),
        containers=SimpleNamespace(create=Container, run=_run),
        images=SimpleNamespace(get=_find_image, pull=_pull),
        close=lambda: None,
    )


def _find_image(name: str) -> SimpleNamespace:
    """By its tag or its digest."""
    images = json.loads(Path(os.environ["ARCHIVE_STATE"], "images.json").read_text())
    for tag, image in images.items():
        if name in (tag, image["digest"]):
            attrs = {"Config": {"Labels": _LABELS}, "RepoDigests": [image["digest"]]}
            return SimpleNamespace(id=image["digest"], labels=_LABELS, attrs=attrs, **image)
    raise ImageNotFound(f"No such image: {name}")


def _pull(name: str, **options: Any) -> NoReturn:
    raise ImageNotFound(f"pull access denied for {name}, repository does not exist")


def _run(image: str, command: list[str], **options: Any) -> "Container":
    """Our tasks need no mounts, so the options are only checked for a GPU."""
    if options.get("device_requests") or options.get("runtime"):
        raise APIError("could not select a device driver with capabilities: [[gpu]]")
    (container := Container(image, command)).start()
    return container


class Container:
    def __init__(self, image: str, command: str | list[str]) -> None:
        arguments = command.split() if isinstance(command, str) else command
        self._command = [*_find_image(image).entry_point, *arguments]
        self._relays: list[threading.Thread] = []

    def start(self) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            self._command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, bufsize=0
        )
        self.id = str(self._process.pid)

    @property
    def status(self) -> str:
        is_relaying = any(relay.is_alive() for relay in self._relays)
        return "running" if is_relaying or self._process.poll() is None else "exited"

    @property
    def attrs(self) -> dict[str, Any]:
        code = self._process.returncode or 0
        return {"State": {"ExitCode": 128 - code if code < 0 else code}}

    def attach_socket(self, params: dict[str, bool]) -> socket.socket:
        ours, theirs = socket.socketpair()
        process = self._process
        source = (_STDOUT, process.stdout) if params.get("stdout") else (_STDERR, process.stderr)
        self._relays.append(threading.Thread(target=self._relay, args=(*source, ours)))
        self._relays[-1].start()
        return theirs

    def _relay(self, stream: int, pipe: IO[bytes], connection: socket.socket) -> None:
        """In the engine's frames. After a cancel nobody listens, but the task may still write."""
        with pipe, connection:
            while chunk := pipe.read(32 * 1024):
                with suppress(OSError):
                    connection.sendall(struct.pack(">BxxxL", stream, len(chunk)) + chunk)
            self._process.wait()

    def wait(self) -> dict[str, int]:
        self._output = self._process.communicate()[0]
        return {"StatusCode": self._process.returncode}

    def logs(self, **streams: bool) -> bytes:
        return self._output

    def stop(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
        for relay in self._relays:
            relay.join()

    def reload(self) -> None:
        """A process has no cached state to refresh."""

    def remove(self) -> None:
        """A process leaves nothing behind."""
