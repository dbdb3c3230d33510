"""MongoDB, Redis, Girder with HistomicsUI, and a Celery worker, on 127.0.0.1 with no Docker."""

import contextlib
import json
import os
import secrets
import socket
import subprocess
import sys
import time
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

from nephroloop.archive.client import Archive
from nephroloop.errors import ArchiveError

HERE = Path(__file__).resolve().parent
INSTALL = HERE.parents[1] / ".archive"
PLUGIN = HERE.parents[1] / "plugin/girder_nephroloop"
IMAGE = "nephroloop:latest"
_START_SECONDS = 120
_CONFIG = """\
[global]
server.socket_host = "127.0.0.1"
server.socket_port = {port}
[database]
uri = "{database}"
[server]
mode = "production"
[logging]
log_root = {state}
[large_image]
cache_backend = "python"
cache_python_memory_portion = 32
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@dataclass(frozen=True)
class Stack:
    state: Path
    """The database, uploads, logs and password. They outlive a stop."""
    port: int
    workers: int = 1
    jobs_per_worker: int = 2
    task_command: tuple[str, ...] = (sys.executable, "-m", "nephroloop.tasks")
    """It stands for the image's entry point."""
    has_plugin: bool = True
    """Whether Girder loads girder-nephroloop, straight from this checkout."""
    prefix: str = ""
    """The path, such as /dsa, under which a proxy would serve it."""

    @property
    def url(self) -> str:
        """Its address for browsers and scripts. Workers know it by another name, with no prefix."""
        return f"http://127.0.0.1:{self.port}{self.prefix}"

    @property
    def password(self) -> str:
        return (self.state / "admin-password").read_text().strip()

    def log_in(self) -> Archive:
        archive = Archive(f"{self.url}/api/v1")
        archive.authenticate("admin", self.password)
        return archive

    def start(self) -> None:
        """Start, or restart with the tasks as they are now."""
        self.stop()
        if is_listening(self.port):
            raise ArchiveError(f"Port {self.port}", "is in use. Try: make archive PORT=8081")
        self.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.state / "database").mkdir(exist_ok=True)
        if not (secret := self.state / "admin-password").exists():
            secret.touch(mode=0o600)
            secret.write_text(secrets.token_hex(10) + "\n")
        self.build_images({IMAGE: self.task_command})
        try:
            self._start_services(mongo_port=free_port(), redis_port=free_port())
        except BaseException:
            self.stop()
            raise

    def build_images(self, entry_points: dict[str, tuple[str, ...]]) -> None:
        """Make these the host's images. As in a rebuild, each gets a new digest."""
        images = {
            tag: {"entry_point": command, "digest": f"image@sha256:{secrets.token_hex(32)}"}
            for tag, command in entry_points.items()
        }
        (self.state / "images.json").write_text(json.dumps(images))

    def stop(self) -> None:
        workers = (path.stem for path in self.state.glob("worker*.pid"))
        for name in (*workers, "girder", "redis", "mongo"):
            if process := self.process(name):
                with contextlib.suppress(psutil.NoSuchProcess):
                    family = [process, *process.children(recursive=True)]
                    process.terminate()
                    deadline = time.monotonic() + 20
                    while self.process(name) and time.monotonic() < deadline:
                        time.sleep(0.1)
                    for member in filter(psutil.Process.is_running, family):
                        member.kill()
            (self.state / f"{name}.pid").unlink(missing_ok=True)

    def kill(self, name: str) -> None:
        """End a service and all that it runs at once, as a power cut would."""
        if process := self.process(name):
            for member in [process, *process.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()

    def restart(self, name: str) -> None:
        """Kill a service and start it again. It is not yet ready when this returns."""
        if process := self.process(name):
            environment, command = process.environ(), process.cmdline()
            self.kill(name)
            process.wait()
            self._spawn(environment, name, *command)

    def _start_services(self, mongo_port: int, redis_port: int) -> None:
        state, services, venv = self.state, INSTALL / "services/bin", INSTALL / "venv/bin"
        database = f"mongodb://127.0.0.1:{mongo_port}/girder"
        config = _CONFIG.format(port=self.port, database=database, state=json.dumps(str(state)))
        (state / "girder.cfg").write_text(config)
        environment = os.environ | {
            "ARCHIVE_PREFIX": self.prefix,
            "ARCHIVE_STATE": str(state),
            "ARCHIVE_WORKERS_HOST": f"localhost:{self.port}",
            "C_FORCE_ROOT": "1",
            "DOCKER_HOST": f"unix://{state}/no-docker",  # Never this machine's own engine.
            "GIRDER_CONFIG": str(state / "girder.cfg"),
            "GIRDER_WORKER_BACKEND": f"redis://127.0.0.1:{redis_port}/1",
            "GIRDER_WORKER_BROKER": f"redis://127.0.0.1:{redis_port}/0",
        }

        spawn = partial(self._spawn, environment)
        spawn(
            "mongo", services / "mongod", "--dbpath", state / "database", "--bind_ip", "127.0.0.1",
            "--port", mongo_port, "--nounixsocket", "--wiredTigerCacheSizeGB", 0.5,
        )  # fmt: skip
        spawn(
            "redis",
            services / "redis-server",
            "--bind",
            "127.0.0.1",
            "--port",
            redis_port,
            "--save",
            "",
        )
        self._await("mongo", lambda: is_listening(mongo_port))
        self._await("redis", lambda: is_listening(redis_port))
        if spawn("provision", venv / "python", HERE / "provision.py").wait():
            raise self._failure("provision")
        self._spawn(
            environment | (self._register_plugin() if self.has_plugin else {}),
            "girder",
            venv / "python",
            HERE / "serve.py",
            "--host",
            "127.0.0.1",
            "--port",
            self.port,
            "-d",
            database,
        )
        workers = [f"worker-{number}" for number in range(1, self.workers + 1)]
        for name in workers:
            spawn(
                name, venv / "python", HERE / "worker.py", "--concurrency", self.jobs_per_worker,
                "-Ofair", "--prefetch-multiplier", 1, "--loglevel", "info", "--hostname", name,
            )  # fmt: skip
        self._await("girder", lambda: is_listening(self.port))
        for name in workers:
            log = state / f"{name}.log"
            self._await(name, lambda log=log: b" ready." in log.read_bytes())

    def _register_plugin(self) -> dict[str, str]:
        """As an editable install would, but for this stack alone. Returns its environment."""
        project = tomllib.loads((PLUGIN / "pyproject.toml").read_text())["project"]
        (record := self.state / "plugins/girder_nephroloop.dist-info").mkdir(0o700, True, True)
        (record / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {project['version']}\n"
        )
        ((name, target),) = project["entry-points"]["girder.plugin"].items()
        (record / "entry_points.txt").write_text(f"[girder.plugin]\n{name} = {target}\n")
        return {"PYTHONPATH": os.pathsep.join(map(str, (record.parent, PLUGIN.parent)))}

    def _spawn(self, environment: dict[str, str], name: str, *command: object) -> subprocess.Popen:
        with (self.state / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(
                list(map(str, command)), env=environment, cwd=self.state, start_new_session=True,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log,
            )  # fmt: skip
        started = psutil.Process(process.pid).create_time()
        (self.state / f"{name}.pid").write_text(f"{process.pid} {started}")
        return process

    def _await(self, name: str, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not is_ready():
            if not self.process(name) or time.monotonic() > deadline:
                raise self._failure(name)
            time.sleep(0.1)

    def _failure(self, name: str) -> ArchiveError:
        return ArchiveError(f"The archive's {name}", f"did not start. See {self.state / name}.log.")

    def process(self, name: str) -> psutil.Process | None:
        """A pid can be reused after a reboot, so its start time must match too."""
        with contextlib.suppress(FileNotFoundError, psutil.NoSuchProcess):
            pid, started = (self.state / f"{name}.pid").read_text().split()
            process = psutil.Process(int(pid))
            is_known = abs(process.create_time() - float(started)) < 5
            if is_known and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None
