"""Compile a network to int8 for the CPU."""

import contextlib
import copy
import io
import logging
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from nephroloop.models.card import LayerCard
from nephroloop.models.model import LayerModel
from nephroloop.models.network import Network, Predictor
from nephroloop.models.openvino import openvino


def compile_layer(
    card: LayerCard, network: Network, patches: Sequence[np.ndarray], is_rounded: bool = False
) -> LayerModel:
    """Pack a network with its int8 form, calibrated on RGB uint8 (height, width, 3) patches.

    If its kernels are rounded to int8 already (`is_rounded`), their bias needs no correction. Its
    activations then keep their whole range too, which suits tissue unlike the patches.
    """
    # NNCF 3 imports torch's extension builder, which warns that there is no CUDA toolkit.
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    import nncf  # Only after models.openvino has turned their telemetry off.
    from nncf.quantization.range_estimator import RangeEstimatorParametersSet

    logging.getLogger("nncf").setLevel(logging.ERROR)
    unclipped = nncf.AdvancedQuantizationParameters(
        disable_bias_correction=True,
        activations_range_estimator_params=RangeEstimatorParametersSet.MINMAX,
    )
    # The runtime applies the card's odds, so that they can change without compiling again.
    uncalibrated = copy.deepcopy(network)
    uncalibrated.log_odds = None
    predictor = Predictor(uncalibrated).cpu().float().eval()
    example = torch.zeros(1, 256, 256, 3, dtype=torch.uint8)
    # NNCF 3 draws progress bars on standard output.
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        graph = openvino.convert_model(predictor, example_input=example, input=[[1, -1, -1, 3]])
        quantised = nncf.quantize(
            graph,
            nncf.Dataset([patch[None] for patch in patches]),
            subset_size=len(patches),
            preset=nncf.QuantizationPreset.MIXED,
            advanced_parameters=unclipped if is_rounded else None,
        )
    with tempfile.TemporaryDirectory() as folder:
        xml = Path(folder, "cpu.xml")
        openvino.save_model(quantised, xml, compress_to_fp16=False)
        compiled = xml.read_bytes(), xml.with_suffix(".bin").read_bytes()
    return LayerModel(card, network.to_safetensors(), *compiled)
