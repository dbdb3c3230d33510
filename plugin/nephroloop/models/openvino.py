"""OpenVINO's runtime, imported so that it reports to nobody. Import it from here alone."""

import os
import sys

# OpenVINO 2026 and NNCF 3 send a usage event on import unless this is set first.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

if "openvino" not in sys.modules:
    # It does without its converter, which only training needs and which doubles its import.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    try:
        import openvino
    finally:
        del sys.modules["openvino.tools.ovc"]

import openvino

__all__ = ["openvino"]
