"""Where the benchmarks find the real data, and where they write."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OUT = ROOT / "out" / "benchmarks"


def real_data() -> Path:
    if "NEPHROLOOP_DATA" not in os.environ:
        sys.exit("Set NEPHROLOOP_DATA to the data's folder. See docs/starter-model.md.")
    return Path(os.environ["NEPHROLOOP_DATA"]).resolve()
