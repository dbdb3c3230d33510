"""The networks, in torch: segmentation-models-pytorch behind one card."""

import re

import safetensors.torch
import segmentation_models_pytorch as smp
import torch
from torch import Tensor, nn

from nephroloop.errors import ModelError, OptionError
from nephroloop.models.card import LayerCard
from nephroloop.models.model import LayerModel

_FIRST_STAGE = ("model.conv1", "model.bn1", "model.layer1")


class Network(nn.Module):
    """RGB from 0 to 1 (batch, 3, height, width) to logits (batch, 1 + classes, height, width)."""

    mean: Tensor
    deviation: Tensor
    log_odds: Tensor | None

    def __init__(self, card: LayerCard, pretrained: bool = False) -> None:
        super().__init__()
        self.body = _build(card, pretrained)
        imagenet = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
        self.register_buffer("mean", imagenet[0], persistent=False)
        self.register_buffer("deviation", imagenet[1], persistent=False)
        log_odds = torch.tensor(card.log_odds)[:, None, None] if card.odds else None
        self.register_buffer("log_odds", log_odds, persistent=False)

    def forward(self, rgb: Tensor) -> Tensor:
        logits = self.body((rgb - self.mean) / self.deviation)
        return logits if self.log_odds is None else logits + self.log_odds

    @classmethod
    def load(cls, layer: LayerModel) -> "Network":
        network = cls(layer.card)
        load_weights(network, layer.weights, f"The model's {layer.card.name} layer")
        return network.eval()

    def freeze_stem(self) -> None:
        """Freeze a ResNet's edge and texture filters, which few labels would only make worse."""
        for name, parameter in self.body.get_submodule("encoder").named_parameters():
            parameter.requires_grad_(not name.startswith(_FIRST_STAGE))

    def to_safetensors(self) -> bytes:
        """Kernels are stored in half precision. Statistics, which can overflow it, are not."""
        state = {k: v.half() if v.ndim > 1 else v for k, v in self.state_dict().items()}
        return safetensors.torch.save({k: v.cpu().contiguous() for k, v in state.items()})


class Predictor(nn.Module):
    """What every runtime runs: RGB uint8 (batch, height, width, 3) to probabilities.

    Those are uint8 (batch, classes, height, width), where 255 is 1. Background is what is left.
    """

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        logits = self.network(pixels.permute(0, 3, 1, 2).float() / 255)
        return (logits.float().softmax(1)[:, 1:] * 255 + 0.5).to(torch.uint8)


def load_weights(network: nn.Module, weights: bytes, owner: str) -> None:
    try:
        network.load_state_dict(safetensors.torch.load(weights))
    except (safetensors.SafetensorError, RuntimeError) as error:
        raise ModelError(owner, "has weights that do not fit it. Copy its file again.") from error


def _build(card: LayerCard, pretrained: bool) -> nn.Module:
    # "tu-" takes the encoder and its weights from timm, which lacks SegFormer's own encoder.
    name, _, weights = card.encoder.partition(".")
    common = {
        "encoder_name": name if name.startswith("mit_") else f"tu-{card.encoder}",
        "encoder_weights": weights if pretrained else None,
        "classes": len(card.classes) + 1,
    }
    try:
        if not re.fullmatch(r"[\w.-]+", card.encoder):  # timm would fetch what it points to.
            raise ValueError("it is a path or an address")
        if card.architecture in ("unet-lite", "unet-fine"):
            return _lite_unet(common, is_fine=card.architecture == "unet-fine")
        return _with_batch_norm(smp.create_model(card.architecture, **common))
    except (KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise OptionError(
            "--encoder",
            f"{card.encoder} cannot be built into {card.architecture} ({cause}). "
            "Give a timm name such as resnet18.a1_in1k, with huggingface.co in reach.",
        ) from error


def _lite_unet(common: dict, is_fine: bool) -> nn.Module:
    """A U-Net whose decoder stops at a quarter of the resolution, where most of its cost begins.

    The fine one predicts four pixels for each of those, which is enough to separate tubules.
    """
    channels, parts = (64, 32), 2 if is_fine else 1
    unet = smp.Unet(encoder_depth=4, decoder_channels=(*channels, 1, 1), **common)
    unet.decoder.blocks = unet.decoder.blocks[: len(channels)]
    unet.segmentation_head = nn.Sequential(
        nn.Conv2d(channels[-1], common["classes"] * parts**2, 3, padding=1),
        nn.PixelShuffle(parts) if is_fine else nn.Identity(),
        nn.Upsample(scale_factor=4 // parts, mode="bilinear"),
    )
    return unet


def _with_batch_norm(module: nn.Module) -> nn.Module:
    """FPN's GroupNorm makes a pixel's result depend on all else in the window."""
    for name, child in module.named_children():
        if isinstance(child, nn.GroupNorm):
            setattr(module, name, nn.BatchNorm2d(child.num_channels))
        else:
            _with_batch_norm(child)
    return module
