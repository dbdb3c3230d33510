"""Keep what OpenVINO has compiled for this processor. It then loads in a fifth of the time.

OpenVINO's own cache never shrinks, and does not write a file whole, though workers start together.
"""

import hashlib
import io
import os
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from nephroloop import __version__
from nephroloop.errors import NephroloopError
from nephroloop.models.container import DAMAGED
from nephroloop.models.openvino import openvino
from nephroloop.saving import saving

_MOST_BYTES = 256 * 1024**2
_SUFFIX, _MEMBER = ".compiled", "network"
_PROCESSOR = "FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES"


def compile_cached(
    core: openvino.Core,
    sources: Iterable[bytes],
    graph: Callable[[], openvino.Model],
    settings: dict[str, Any],
) -> openvino.CompiledModel:
    """Compile the `graph` that is made of `sources`. A cache that fails only costs the time."""
    key = hashlib.sha256()
    processor = [core.get_property("CPU", name) for name in _PROCESSOR]
    for part in (repr((__version__, openvino.get_version(), processor)).encode(), *sources):
        key.update(part)
    name = f"{key.hexdigest()}{_SUFFIX}"
    with suppress(*DAMAGED):
        return core.import_model(_read(_folder() / name), "CPU", settings)
    compiled = core.compile_model(graph(), "CPU", settings)
    with suppress(OSError, RuntimeError, NephroloopError):
        _write(_folder() / name, compiled)
    return compiled


def _read(path: Path) -> io.BytesIO:
    with suppress(OSError):  # A cache that is read-only still serves.
        os.utime(path)
    with zipfile.ZipFile(path) as stored:  # A zip, for its checksum.
        return io.BytesIO(stored.read(_MEMBER))


def _write(path: Path, compiled: openvino.CompiledModel) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with saving(path) as file, zipfile.ZipFile(file, "w") as stored:
        stored.writestr(_MEMBER, compiled.export_model().getvalue())
    _drop_least_used(path.parent)


def _folder() -> Path:
    """Raises RuntimeError for a user who has no home folder, as in some containers."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "nephroloop")


def _drop_least_used(folder: Path) -> None:
    files, total = {path: path.stat() for path in folder.glob(f"*{_SUFFIX}")}, 0
    for path in sorted(files, key=lambda path: -files[path].st_mtime):
        if (total := total + files[path].st_size) > _MOST_BYTES:
            path.unlink(missing_ok=True)
