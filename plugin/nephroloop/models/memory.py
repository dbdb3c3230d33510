"""Tell a GPU's running out of memory from torch's other errors."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch

from nephroloop.errors import DeviceMemoryError

Result = TypeVar("Result")


def unless_out_of_memory(work: Callable[[], Result]) -> Result | None:
    """What `work` returns, or None if the device had too little memory for it.

    The error is not passed on, because its traceback would hold that memory during the next try.
    """
    try:
        return work()
    except RuntimeError as error:
        if _is_out_of_memory(error):
            return None
        raise


@contextmanager
def needing_memory() -> Iterator[None]:
    """For work that cannot be made smaller. Another job may have filled the GPU."""
    try:
        yield
    except RuntimeError as error:
        if _is_out_of_memory(error):
            raise DeviceMemoryError from error
        raise


def _is_out_of_memory(error: RuntimeError) -> bool:
    # CUDA's context, cuBLAS and cuDNN take memory too, and torch gives their errors no class.
    from_a_library = re.search("out of memory|ALLOC(ATION)?_FAILED", str(error))
    return isinstance(error, torch.OutOfMemoryError) or bool(from_a_library)
