"""Write a file so that no reader ever takes half of it for the whole."""

import json
import logging
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from nephroloop.errors import FULL_DISK, DiskFullError, InputError

logger = logging.getLogger(__name__)


def as_path(value: Any, what: str) -> Path:
    """A path that a program gave, as `what`."""
    if not isinstance(value, str | os.PathLike):
        raise InputError(what, f"is of the type {type(value).__name__}. Give its path.")
    return Path(value).expanduser()


def prepare_folder(folder: Path) -> None:
    """Make an output folder. Call it before long work, so that a bad path fails early."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        if error.errno in FULL_DISK:
            raise DiskFullError(folder) from error
        raise InputError(
            folder, f"cannot be made a folder ({error.strerror}). Choose another --out."
        ) from error
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(folder, "is a folder that you may not write to. Choose another --out.")


def save(path: Path, content: bytes) -> None:
    with saving(path) as file:
        file.write(content)


@contextmanager
def saving(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` when the block ends."""
    prepare_folder(path.parent)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno in FULL_DISK:
            raise DiskFullError(path) from error
        raise
    finally:
        draft.unlink(missing_ok=True)


def spare_name(path: Path) -> Path:
    """The first `NAME.before-N.SUFFIX` that is free."""
    names = (path.with_name(f"{path.stem}.before-{n}{path.suffix}") for n in count(1))
    return next(name for name in names if not name.exists())


def save_keeping(path: Path, content: bytes) -> None:
    """A different file that is there is first copied to `NAME.before-N.SUFFIX`."""
    if path.exists() and (earlier := path.read_bytes()) != content:
        save(kept := spare_name(path), earlier)
        logger.warning("A copy of the earlier %s is kept as %s.", path, kept.name)
    save(path, content)


def to_json(document: Any) -> bytes:
    return (json.dumps(document, indent=2) + "\n").encode()


def save_json(path: Path, document: Any) -> None:
    save(path, to_json(document))
