"""Which device and how many threads, on machines that are stood in for."""

import os
from functools import cache
from types import SimpleNamespace

import pytest
import torch

from nephroloop.errors import OptionError
from nephroloop.models import cuda, runtime
from nephroloop.models.runtime import choose_device
from nephroloop.options import cores
from nephroloop.options.segmenting import ThreadOptions


@pytest.fixture
def machine(monkeypatch):
    def with_gpu(capability=(8, 6), driver=(13, 0), built_for="13.0", is_visible=True):
        gpu = SimpleNamespace(name="Test GPU", major=capability[0], minor=capability[1])
        kernels = ["sm_75", "sm_80", "sm_90a", "sm_120", "compute_120"]
        monkeypatch.setattr(cuda, "driver_version", lambda: driver)
        monkeypatch.setattr(torch.version, "cuda", built_for)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: is_visible)
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda: gpu)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: kernels)

    for name, module in {"obstacle": cuda, "_warn_once": runtime}.items():
        monkeypatch.setattr(module, name, cache(getattr(module, name).__wrapped__))
    return with_gpu


@pytest.mark.parametrize("capability", [(7, 5), (8, 9), (9, 0), (13, 0)])
def test_auto_takes_a_gpu_that_torch_has_kernels_for(machine, capability):
    machine(capability)
    assert choose_device("auto") == "cuda"


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ({"capability": (7, 0)}, "no kernels for the Test GPU .compute capability 7.0"),
        ({"capability": (6, 1)}, "compute capability 6.1"),
        ({"driver": (12, 2), "is_visible": False}, "up to 12.2, and this torch needs 13.0"),
        ({"built_for": None, "is_visible": False}, "built without CUDA"),
        ({"is_visible": False}, "no CUDA GPU"),
    ],
)
def test_a_gpu_that_cannot_be_used_gives_the_cpu_with_the_reason(machine, facts, reason, caplog):
    machine(**facts)
    assert choose_device("auto") == choose_device("auto") == "cpu"
    with pytest.raises(OptionError, match=reason) as refusal:
        choose_device("cuda")
    (warning,) = caplog.messages
    assert warning.split("because ")[1] in str(refusal.value)


def test_a_machine_with_no_gpu_gives_the_cpu_in_silence(machine, caplog):
    machine(driver=None)
    assert (choose_device("auto"), caplog.messages) == ("cpu", [])
    with pytest.raises(OptionError, match="no NVIDIA driver"):
        choose_device("cuda")


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu.max": "400000 100000\n"}, 4),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "250000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_a_cpu_quota_sets_the_thread_count(files, threads, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "_CGROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert (ThreadOptions().thread_count, ThreadOptions(threads=9).thread_count) == (threads, 9)
