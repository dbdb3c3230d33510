"""Settings for a process that is ours alone. The library never changes its host's."""

import ctypes
import gc
import os
import sys
from collections.abc import Callable

# glibc's M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX. Left alone, it gives a batch's memory
# back after each step, and holds a sixth more in all, with a heap for each thread.
_MALLOC = {-1: 2**28, -3: 2**25, -8: 2}


def run_process(main: Callable[[], int]) -> int:
    """Call it before numpy is imported."""
    # Our own threads fill the cores. These libraries' threads would only spin beside them.
    for name in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
    for setting in _MALLOC.items() if sys.platform == "linux" else ():
        ctypes.CDLL(None).mallopt(*setting)
    # Shapes come by the ten thousand and hold no cycles, so most collections would find nothing.
    gc.set_threshold(100_000)
    try:
        return main()
    finally:
        gc.freeze()
