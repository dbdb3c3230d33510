"""OpenVINO, imported so that it reports to nobody. Import it from here alone."""

import os

# OpenVINO 2026 and NNCF 3 send a usage event on import unless this is set first.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import openvino

__all__ = ["openvino"]
