"""Write a file so that no reader ever takes half of it for the whole."""

import json
import uuid
from pathlib import Path
from typing import Any

from nephroloop.errors import InputError


def prepare_folder(folder: Path) -> None:
    """Make an output folder. Call it before long work, so that a bad path fails early."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            folder, f"cannot be made a folder ({error.strerror}). Choose another --out."
        ) from error


def save(path: Path, content: bytes) -> None:
    prepare_folder(path.parent)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save_json(path: Path, document: Any) -> None:
    save(path, (json.dumps(document, indent=2) + "\n").encode())
