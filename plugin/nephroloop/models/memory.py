"""Tell a GPU's running out of memory from torch's other errors."""

import re
from collections.abc import Callable
from typing import TypeVar

import torch

Result = TypeVar("Result")


def unless_out_of_memory(work: Callable[[], Result]) -> Result | None:
    """What `work` returns, or None if the device had too little memory for it.

    The error is not passed on, because its traceback would hold that memory during the next try.
    """
    try:
        return work()
    except RuntimeError as error:
        # CUDA's context, cuBLAS and cuDNN take memory too, and torch gives their errors no class.
        from_a_library = re.search("out of memory|ALLOC(ATION)?_FAILED", str(error))
        if isinstance(error, torch.OutOfMemoryError) or from_a_library:
            return None
        raise
