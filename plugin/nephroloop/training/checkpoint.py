"""What a long run saves as it goes, so that it can carry on after an interruption."""

import json
import logging
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Protocol

import safetensors.torch
import torch
from safetensors import SafetensorError

from nephroloop.models.network import Network
from nephroloop.saving import save

logger = logging.getLogger(__name__)


class CheckpointStore(Protocol):
    """Keeps one checkpoint for each layer, somewhere that outlives the process."""

    def load(self, layer: str) -> bytes | None: ...
    def save(self, layer: str, content: bytes) -> None: ...
    def clear(self, layer: str) -> None: ...


@dataclass(frozen=True)
class FileCheckpointStore:
    """Beside the model file that is being made."""

    out: Path

    def load(self, layer: str) -> bytes | None:
        return path.read_bytes() if (path := self._path(layer)).exists() else None

    def save(self, layer: str, content: bytes) -> None:
        save(self._path(layer), content)

    def clear(self, layer: str) -> None:
        self._path(layer).unlink(missing_ok=True)

    def _path(self, layer: str) -> Path:
        return self.out.with_name(
            f"{self.out.name}.{''.join(filter(str.isalnum, layer))}.checkpoint"
        )


@dataclass
class Position:
    run: str
    """Names the parent, the data and the recipe. A checkpoint of another run is not used."""
    share: float = 0
    steps: int = 0
    best_steps: int = 0
    curve: list[list[float]] = field(default_factory=list)
    """Steps, training loss and wrong held-out area in mm², at each check."""


def to_checkpoint(position: Position, latest: Network, best: Network) -> bytes:
    tensors = {
        f"{prefix}/{name}": tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for prefix, network in (("latest", latest), ("best", best))
        for name, tensor in network.state_dict().items()
    }
    text = bytearray(json.dumps(asdict(position)).encode())
    return safetensors.torch.save(tensors | {"position": torch.frombuffer(text, dtype=torch.uint8)})


def resume(content: bytes | None, run: str, latest: Network, best: Network) -> Position:
    """Load both networks if `content` is a checkpoint of this run. Otherwise start afresh."""
    try:
        tensors = safetensors.torch.load(content or b"")
        position = Position(**json.loads(tensors["position"].numpy().tobytes()))
    except (SafetensorError, KeyError, TypeError, ValueError):
        return Position(run)
    if position.run != run:
        logger.warning("The checkpoint is of other labels or options, so this run starts afresh.")
        return Position(run)
    for prefix, network in (("latest", latest), ("best", best)):
        network.load_state_dict(
            {name: tensors[f"{prefix}/{name}"] for name in network.state_dict()}
        )
    return position
