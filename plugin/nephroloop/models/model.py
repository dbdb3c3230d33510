"""The model file: a zip of the card, and each layer's weights and their compiled CPU form."""

import io
import json
import uuid
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from nephroloop.annotations.classes import layer_name, name_key
from nephroloop.errors import ModelError, OptionError
from nephroloop.models.card import FORMAT_VERSION, LayerCard, ModelCard
from nephroloop.models.container import open_container
from nephroloop.options.choices import EVERY_LAYER, STARTER
from nephroloop.saving import as_path, save_keeping

STARTER_PATH = Path(__file__).with_name("starter.nlmodel")
_MEMBERS = ("weights.safetensors", "cpu.xml", "cpu.bin")


@dataclass(frozen=True, eq=False)
class LayerModel:
    card: LayerCard
    weights: bytes
    """safetensors, never a pickle."""
    cpu_graph: bytes
    cpu_weights: bytes

    def __repr__(self) -> str:
        return f"<LayerModel {self.card.name}: {', '.join(self.card.classes)}>"


@dataclass(frozen=True, eq=False)
class Model:
    """A loaded model. Give it as `model` to any function that takes one."""

    card: ModelCard
    """Its layers, thresholds and training record. `card.to_json()` gives them as a dictionary."""
    layers: tuple[LayerModel, ...]

    def __repr__(self) -> str:
        return f"<Model {self.card.title}: {', '.join(card.name for card in self.card.layers)}>"

    def layer(self, name: str) -> LayerModel | None:
        key = name_key(layer_name(name))
        return next((layer for layer in self.layers if name_key(layer.card.name) == key), None)

    def select(self, names: Sequence[str] | None) -> list[LayerModel]:
        """The named layers or, given none, those that are found by default."""
        if not names:
            return [layer for layer in self.layers if layer.card.by_default] or list(self.layers)
        if EVERY_LAYER in map(name_key, names):
            return list(self.layers)
        for name in names:
            if self.layer(name) is None:
                own = ", ".join(layer.card.name for layer in self.layers)
                problem = f"names {name!r}, which the model {self.card.name} lacks. It has: {own}."
                raise OptionError("--layers", problem)
        return [layer for layer in self.layers if layer in map(self.layer, names)]

    def named(self, name: str) -> "Model":
        return replace(self, card=replace(self.card, name=name))

    def without_names(self) -> "Model":
        """With no slide or patient on its card. It still knows its slides by their pixels."""
        lists = "training_slides", "training_patients", "validation_slides", "validation_patients"
        blank: dict = dict.fromkeys(lists, ())
        cards = [
            replace(card, training=replace(card.training, **blank)) for card in self.card.layers
        ]
        layers = (replace(layer, card=card) for layer, card in zip(self.layers, cards, strict=True))
        return Model(replace(self.card, layers=tuple(cards)), tuple(layers))

    def save(self, path: str | Path) -> None:
        save_keeping(Path(path), self.to_bytes())

    def to_bytes(self) -> bytes:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr(
                zipfile.ZipInfo("card.json"), json.dumps(self.card.to_json(), indent=1)
            )
            for index, layer in enumerate(self.layers):
                parts = layer.weights, layer.cpu_graph, layer.cpu_weights
                for member, part in zip(_MEMBERS, parts, strict=True):
                    archive.writestr(zipfile.ZipInfo(f"{index}/{member}"), part)
        return content.getvalue()


def new_model(name: str, trained: Sequence[LayerModel], parent: Model | None) -> Model:
    """A model with the `trained` layers, and the parent's other layers as they are."""
    layers = {name_key(m.card.name): m for m in (*(parent.layers if parent else ()), *trained)}
    card = ModelCard(
        id=uuid.uuid4().hex[:12],
        name=name,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        layers=tuple(m.card for m in layers.values()),
        parent_id=parent.card.id if parent else None,
        ancestors=(*parent.card.ancestors, parent.card.title) if parent else (),
    )
    return Model(card, tuple(layers.values()))


def load_model(path: str | Path | Model = STARTER) -> Model:
    """Read a model file.

    Args:
        path: A `.nlmodel` file, or "starter" for the built-in model.

    Returns:
        The model, with its `card`.

    Example:
        >>> [layer.name for layer in nephroloop.load_model("lab.nlmodel").card.layers]
    """
    if isinstance(path, Model):
        return path
    path = STARTER_PATH if path == STARTER else as_path(path, "The model")
    if not path.is_file():
        raise ModelError(path, "does not exist. Give a file that 'nephroloop train' wrote.")
    return read_model(path, path)


def read_model(name: object, file: Path | io.BytesIO) -> Model:
    with open_container(name, file, "model", "train", FORMAT_VERSION) as (document, read):
        card = ModelCard.from_json(document)
        layers = tuple(
            LayerModel(layer, *(read(f"{index}/{member}") for member in _MEMBERS))
            for index, layer in enumerate(card.layers)
        )
        # OpenVINO would also take an ONNX graph, which can name any file to read.
        if not layers or not all(layer.cpu_graph.startswith(b"<?xml") for layer in layers):
            raise ValueError("its graphs are not in OpenVINO's own format")
        return Model(card, layers)
