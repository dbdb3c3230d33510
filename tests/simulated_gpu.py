"""A second device for torch that computes on the CPU, but keeps CUDA's rules about devices.

Fake CUDA tensors hold no values, so they cannot go through a whole run. These can. They claim the
meta device, since torch lets nothing claim CUDA without a driver.
"""

from contextlib import contextmanager
from importlib import import_module

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from nephroloop.training import randomness

DEVICE = "meta"
_FUSED = "_get_fused_kernels_supported_devices"
_aten = torch.ops.aten
_INDEXING = _aten.index, _aten.index_put, _aten.index_put_, _aten._index_put_impl_


class OnDevice(torch.Tensor):
    """Like a CUDA tensor, it has no `numpy()`."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, host):
        layout = {"strides": host.stride(), "storage_offset": host.storage_offset()}
        tensor = cls._make_wrapper_subclass(
            cls, host.shape, dtype=host.dtype, device=DEVICE, **layout
        )
        tensor.host = host
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _run(operation, args, kwargs or {})


def _run(operation, args, kwargs):
    tensors = [own for own in tree_leaves((args, kwargs)) if isinstance(own, torch.Tensor)]
    there = {id(own.host): own for own in tensors if isinstance(own, OnDevice)}
    if operation.overloadpacket in _INDEXING and isinstance(args[0], OnDevice):
        tensors = [own for own in args[2:] if isinstance(own, torch.Tensor)]
    left_behind = [own for own in tensors if own.ndim and not isinstance(own, OnDevice)]
    if there and left_behind and operation.overloadpacket is not _aten.copy_:
        raise RuntimeError(f"{operation} got tensors on two devices.")
    target = kwargs.get("device")
    args, kwargs = tree_map_only(OnDevice, lambda own: own.host, (args, kwargs))
    result = operation(*args, **kwargs | ({"device": "cpu"} if target else {}))
    if not (target.type == DEVICE if target else there) or any(result is t for t in left_behind):
        return result
    return tree_map_only(
        torch.Tensor, lambda own: there[id(own)] if id(own) in there else OnDevice(own), result
    )


class _Operations(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return _run(operation, args, kwargs or {})


class _Literals(TorchFunctionMode):
    """On the meta device, `torch.tensor` would drop its values."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.tensor and str(kwargs.get("device")) == DEVICE:
            return function(*args, **kwargs | {"device": "cpu"}).to(DEVICE)
        return function(*args, **kwargs)


@contextmanager
def simulated_gpu():
    """It exists on this thread alone, and runs in full precision."""
    autocast, devices = torch.autocast, lambda: ["cpu", DEVICE]
    with pytest.MonkeyPatch.context() as patch, _Operations(), _Literals():
        patch.setattr(torch, "autocast", lambda *_, **__: autocast("cpu", enabled=False))
        patch.setattr(import_module("torch.optim.optimizer"), _FUSED, devices)
        patch.setattr("torch.utils._foreach_utils._get_foreach_kernels_supported_devices", devices)
        try:
            yield
        finally:
            randomness.constant.cache_clear()
