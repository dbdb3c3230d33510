import logging
import random

import pytest

from tests.fuzz.mutation import mutated
from tests.fuzz.readers import READERS


@pytest.mark.parametrize("name", READERS)
def test_each_sample_is_read_and_any_mutation_gives_a_result_or_our_error(name, caplog):
    caplog.set_level(logging.ERROR)
    reader, seeded = READERS[name], random.Random(0)
    for sample in reader.samples():
        assert reader.read(sample)
        for _ in range(60):
            reader.survives(mutated(mutated(sample, seeded), seeded))
