"""Whether this machine's GPU can be used and, if not, why."""

import ctypes
import re
import warnings
from functools import cache

NO_DRIVER = "there is no NVIDIA driver here"


def driver_version() -> tuple[int, int] | None:
    """The newest CUDA that NVIDIA's driver runs, or None without one. torch is not imported."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    driver.cuDriverGetVersion(ctypes.byref(version := ctypes.c_int()))
    return version.value // 1000, version.value % 1000 // 10


@cache  # Threads that load networks ask too, and catch_warnings is not safe among them.
def obstacle() -> str:
    """What keeps torch from using the GPU, with its cure. Empty if nothing does."""
    if not (driver := driver_version()):
        return NO_DRIVER
    import torch

    if not (built_for := torch.version.cuda):
        return "this torch was built without CUDA. Install the GPU image, or torch's CUDA build"
    with warnings.catch_warnings(action="ignore"):  # torch would say the same, at length.
        if not torch.cuda.is_available():
            if driver[0] < int(built_for.split(".")[0]):
                return (
                    f"the NVIDIA driver runs CUDA up to {driver[0]}.{driver[1]}, and this torch "
                    f"needs {built_for}. Upgrade the driver"
                )
            return "the NVIDIA driver shows no CUDA GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES"
        gpu, kernels = torch.cuda.get_device_properties(), torch.cuda.get_arch_list()
    if not any(_runs_on(name, gpu.major, gpu.minor) for name in kernels):
        return (
            f"this torch has no kernels for the {gpu.name} (compute capability {gpu.major}."
            f"{gpu.minor}). Install a build of torch that has, or use another GPU"
        )
    return ""


def _runs_on(kernels: str, major: int, minor: int) -> bool:
    """Machine code (sm_80) runs on its own generation, and PTX (compute_80) on later ones too."""
    built = divmod(int(re.sub(r"\D", "", kernels)), 10)
    return built <= (major, minor) and (built[0] == major or kernels.startswith("compute"))
