"""What a command shows, and how it ends."""

import io
import logging
import sys
import time
from collections.abc import Callable

from nephroloop.errors import FULL_DISK, DiskFullError, NephroloopError

logger = logging.getLogger("nephroloop")
_CLEAR_LINE = "\r\033[K"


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
        logger.error("%s", DiskFullError("A file") if error.errno in FULL_DISK else error)
        return 1
    except KeyboardInterrupt:
        logger.error("Stopped.")
        return 1
    finally:
        logger.removeHandler(handler)


def show(text: str) -> None:
    """Print a result."""
    if sys.stderr.isatty():
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
    print(text, flush=True)


class ProgressLine:
    """A line that is rewritten on a terminal. In a log file, a new line every half minute."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._shown = 0 if self._live else time.monotonic()

    def __call__(self, share: float, message: str) -> None:
        if time.monotonic() - self._shown >= (0.1 if self._live else 30):
            self._shown = time.monotonic()
            start, end = (_CLEAR_LINE, "") if self._live else ("", "\n")
            print(f"{start}{share:4.0%} {message}", end=end, file=sys.stderr, flush=True)
