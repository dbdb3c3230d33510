"""After any fault no correction is lost, nothing half-written passes, and a rerun finishes."""

import os
import resource
import signal
from dataclasses import replace
from functools import cache
from itertools import count
from zlib import crc32

import pytest

from nephroloop.archive import client
from nephroloop.models import cpu_runtime
from nephroloop.models.model import new_model
from nephroloop.report import study_figures
from nephroloop.study.classifiers import training
from nephroloop.tasks.main import TASKS
from nephroloop.training import trainer
from nephroloop.workflows import diagnosis
from tests.archive.lab import FORMS
from tests.archive.proxy import BAD_GATEWAY, CUT_SHORT, REPLY_DROPPED, UNREACHABLE, Proxy

every_task = pytest.mark.parametrize("task", [t for t in TASKS if t != "Outline"])  # It only reads.


@pytest.fixture(scope="module")
def proxy(stack):
    with Proxy(stack) as proxy:
        yield proxy
        proxy.shutdown()


def once(work, key=lambda *_: None):
    results = {}

    def remembered(*arguments):
        if (own := key(*arguments)) not in results:
            results[own] = work(*arguments)
        return results[own]

    return remembered


@pytest.fixture(scope="module", autouse=True)
def hurried():
    """Nothing pauses before it tries again, and slow work that writes nothing is done once."""

    def improve(*arguments, improve=trainer.improve):
        """The model is stored and read back after every fault, so it keeps only its new layer."""
        result = improve(*arguments)
        return replace(result, trained=new_model("", result.trained.layers[:1], None))

    runtime = cpu_runtime.CpuRuntime
    load = once(runtime, lambda layer, *_: layer.cpu_weights)
    predict = once(
        runtime.predict, lambda own, rgb, *more: (own, rgb.shape, crc32(rgb.copy()), more)
    )
    handler = signal.getsignal(signal.SIGTERM)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(client, "_PAUSES_SECONDS", (0,) * len(client._PAUSES_SECONDS))
        patch.setattr(client, "_RETRY", client._RETRY.new(backoff_factor=0))
        patch.setattr(trainer, "improve", once(improve))
        patch.setattr(study_figures, "to_svg", once(study_figures.to_svg))
        patch.setattr(cpu_runtime, "CpuRuntime", load)
        patch.setattr(runtime, "predict", lambda *arguments: predict(*arguments).copy())
        patch.setattr(training, "fit_classifier", once(training.fit_classifier))
        yield
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture(scope="module")
def run(proxy):
    """Run a task. `fault` hears of each request, with the number of writes begun so far."""

    def run(lab, task, fault=lambda method, address, writes: None):
        writes = []

        def counted(method, address):
            writes.extend([address] * (method != "GET"))
            return fault(method, address, len(writes))

        proxy.fault = counted
        return lab.run(task, proxy.url), len(writes)

    return run


@pytest.fixture(scope="module")
def undisturbed(pristine_lab, run):
    """A task's result, and how many writes it makes."""

    @cache
    def result(task):
        code, writes = run(lab := pristine_lab.copy(), task)
        assert (code, lab.state() != pristine_lab.state()) == (0, True)
        return lab.state(), writes

    return result


def test_every_task_has_a_form_here():
    assert FORMS.keys() == TASKS.keys()


@every_task
def test_a_task_that_dies_before_any_of_its_writes(
    task, pristine_lab, run, undisturbed, monkeypatch
):
    # Reading four slides comes before any write, so no fault here can reach it.
    monkeypatch.setattr(diagnosis, "train_on_stores", once(diagnosis.train_on_stores))
    expected, writes = undisturbed(task)
    for fatal in range(1, writes + 1):
        lab = pristine_lab.copy()
        assert run(lab, task, lambda _, __, n, fatal=fatal: UNREACHABLE * (n >= fatal))[0] == 1
        lab.check_sound()
        assert run(lab, task)[0] == 0
        state = lab.state()
        assert state["files"].keys() == expected["files"].keys(), fatal
        assert state | {"files": None} == expected | {"files": None}, fatal


@every_task
def test_a_cancel_leaves_none_of_the_results_or_all(task, lab, run, undisturbed):
    expected, writes = undisturbed(task)
    before = lab.state()

    def cancelled(when):
        calls = count()

        def cancel(method, address, begun):
            if begun == when and not next(calls):
                os.kill(os.getpid(), signal.SIGTERM)

        return run(lab, task, cancel)[0]

    assert (cancelled(when=0), lab.state()) == (1, before)
    assert (cancelled(when=(writes + 1) // 2), lab.state()) == (1, expected)
    lab.check_sound()


@every_task
def test_a_task_outlasts_a_bad_proxy_and_does_nothing_twice(task, lab, run, undisturbed):
    """Each kind of request gets a 502, then loses its reply, then has it cut short."""
    faults = {}

    def flaky(method, address, _):
        kind = method, address.partition("?")[0].strip("0123456789abcdef")
        return next(faults.setdefault(kind, iter((BAD_GATEWAY, REPLY_DROPPED, CUT_SHORT))), None)

    expected, _ = undisturbed(task)
    assert run(lab, task, flaky)[0] == 0
    assert lab.state() == expected
    lab.check_sound()


@pytest.mark.parametrize("task", ["Report", "Retrain", "Model", "TrainClassifier", "Measure"])
def test_a_server_that_can_store_no_file(task, stack, lab, run, undisturbed, capsys):
    expected, before = undisturbed(task)[0], lab.state()
    girder, unlimited = stack.process("girder"), resource.RLIM_INFINITY
    girder.rlimit(resource.RLIMIT_FSIZE, (100, unlimited))
    try:
        assert run(lab, task)[0] == 1
    finally:
        girder.rlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert "Its disk may be full" in capsys.readouterr().err
    assert [lab.state()[key] for key in ("files", "model")] == [before["files"], None]
    lab.check_sound()
    assert (run(lab, task)[0], lab.state()) == (0, expected)
