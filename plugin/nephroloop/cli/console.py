"""What a command shows, and how it ends."""

import ctypes
import gc
import io
import logging
import os
import sys
import time
from collections.abc import Callable

from nephroloop.errors import NephroloopError

logger = logging.getLogger("nephroloop")
_CLEAR_LINE = "\r\033[K"
_M_ARENA_MAX = -8


def run_command(command: Callable[[], int]) -> int:
    """Run with the log on standard error. A failure that we can explain is one message."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter(_CLEAR_LINE * sys.stderr.isatty() + "%(message)s"))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        return command()
    except NephroloopError as error:
        logger.error("%s", error)
        return error.exit_code
    except OSError as error:
        logger.error("%s", error)
        return 1
    except KeyboardInterrupt:
        logger.error("Stopped.")
        return 1
    finally:
        logger.removeHandler(handler)


def run_process(main: Callable[[], int]) -> int:
    """For a process that is ours alone, before numpy is imported."""
    # Our own threads fill the cores. These libraries' threads would only spin beside them.
    for name in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
    if sys.platform == "linux":  # With a heap for each thread, glibc holds a sixth more memory.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)
    # Shapes come by the ten thousand and hold no cycles, so most collections would find nothing.
    gc.set_threshold(100_000)
    try:
        return main()
    finally:
        gc.freeze()


def show(text: str) -> None:
    """Print a result."""
    if sys.stderr.isatty():
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
    print(text, flush=True)


class ProgressLine:
    """A line that is rewritten on a terminal. In a log file, a new line every half minute."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._shown = time.monotonic()

    def __call__(self, share: float, message: str) -> None:
        if time.monotonic() - self._shown >= (0.1 if self._live else 30):
            self._shown = time.monotonic()
            start, end = (_CLEAR_LINE, "") if self._live else ("", "\n")
            print(f"{start}{share:4.0%} {message}", end=end, file=sys.stderr, flush=True)
