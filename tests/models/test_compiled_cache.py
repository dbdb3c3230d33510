import os

import numpy as np
import pytest

from nephroloop import load_model
from nephroloop.models import compiled_cache, cpu_runtime
from nephroloop.models.cpu_runtime import CpuRuntime

PIXELS = np.random.default_rng(0).integers(90, 230, (128, 160, 3), np.uint8)


@pytest.fixture(scope="module")
def layers():
    return load_model().layers


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "nephroloop"


def answer(layer, threads=1):
    return CpuRuntime(layer, threads).predict(PIXELS)


def test_a_cached_network_is_not_compiled_again_and_answers_alike(cache, layers, monkeypatch):
    first = [answer(layer) for layer in layers[1:5]]
    monkeypatch.delattr(cpu_runtime, "_up_to_logits")
    for layer, expected in zip(layers[1:5], first, strict=True):
        np.testing.assert_array_equal(answer(layer, threads=2), expected)


def test_a_damaged_file_is_replaced(cache, layers):
    expected, (path,) = answer(layers[1]), cache.iterdir()
    whole = path.read_bytes()
    path.write_bytes(damaged := whole[:1_000_000] + bytes(500_000) + whole[1_500_000:])
    np.testing.assert_array_equal(answer(layers[1]), expected)
    assert path.read_bytes() != damaged


def test_a_cache_that_cannot_be_written_does_not_stop_a_network(cache, layers):
    cache.write_text("A file is in the folder's place.")
    assert answer(layers[1]).shape == (2, 128, 160)


def test_the_network_that_was_used_longest_ago_makes_room(cache, layers, monkeypatch):
    monkeypatch.setattr(compiled_cache, "_MOST_BYTES", 2.5 * len(layers[0].cpu_weights))
    answer(layers[0])
    (used,) = cache.iterdir()
    answer(layers[1])
    (unused,) = set(cache.iterdir()) - {used}
    os.utime(used, (1, 1))
    os.utime(unused, (2, 2))
    answer(layers[0])
    answer(layers[2])
    assert used.exists()
    assert not unused.exists()
