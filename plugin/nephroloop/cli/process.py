"""Settings for a process that is ours alone. The library never changes its host's."""

import atexit
import ctypes
import gc
import os
import sys
from collections.abc import Callable

# glibc's M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX. Left alone, it gives a batch's memory
# back after each step, and holds a sixth more in all, with a heap for each thread.
_MALLOC = {-1: 2**28, -3: 2**25, -8: 2}
# For the command that this process was started for: what `hold_until_exit` was given.
_HELD: dict[Callable[[], int], list[object]] = {}


def run_to_exit(main: Callable[[], int]) -> int:
    """The process then ends without freeing its objects one by one, which takes 0.2 s.

    Threads are still waited for, and later `atexit` handlers still run.
    """
    exit_codes: list[int] = []
    atexit.register(_exit_at_once, exit_codes)
    _HELD[main] = []
    exit_codes.append(run_process(main))
    return exit_codes[0]


def hold_until_exit(costly_to_free: object) -> None:
    """It does nothing in another program's process."""
    for held in _HELD.values():
        held.append(costly_to_free)


def _exit_at_once(exit_codes: list[int]) -> None:
    if exit_codes:  # After an exception, Python knows the code and we do not.
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(exit_codes[0])


def run_process(main: Callable[[], int]) -> int:
    """Call it before numpy is imported."""
    # Our own threads fill the cores. These libraries' threads would only spin beside them.
    for name in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
    for setting in _MALLOC.items() if sys.platform == "linux" else ():
        ctypes.CDLL(None).mallopt(*setting)
    # Shapes come by the ten thousand and hold no cycles, so most collections would find nothing.
    gc.set_threshold(100_000)
    # A thread that comes back from OpenCV or a network would wait 5 ms for one that runs Python.
    sys.setswitchinterval(0.0005)
    try:
        return main()
    finally:
        gc.freeze()
