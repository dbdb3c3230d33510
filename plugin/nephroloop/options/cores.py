"""How many cores this process may use. joblib would tell too, but is slow to import."""

import math
import os
from contextlib import suppress
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
# A quota and its period, in versions 2 and 1 of cgroups. A container sees its own at the root.
_QUOTA_FILES = ("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")


def usable_cores() -> int:
    """The cores that it may run on, or fewer under a CPU quota such as `docker run --cpus`."""
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    cores = len(allowed) or os.cpu_count() or 1
    for files in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # The files are absent, or the quota is "max".
            quota, period = (int(n) for f in files for n in (_CGROUPS / f).read_text().split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores
