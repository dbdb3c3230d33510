"""OpenVINO's runtime, imported so that it reports to nobody. Import it from here alone."""

import os
import sys
from importlib import import_module

# OpenVINO 2026 and NNCF 3 send a usage event on import unless this is set first.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

if "openvino" not in sys.modules:
    # Its converter doubles its import, and only training needs it. So that loads on first use.
    sys.modules[_CONVERTER := "openvino.tools.ovc"] = None  # type: ignore[assignment]
    try:
        import openvino
    finally:
        del sys.modules[_CONVERTER]
    openvino.convert_model = lambda *a, **k: import_module(_CONVERTER).convert_model(*a, **k)

import openvino

__all__ = ["openvino"]
