"""Reading a file by ranges. The archive here is only its bytes, so that requests can be counted."""

import numpy as np

from nephroloop.archive.remote_file import remote_opener

CONTENT = np.random.default_rng(0).bytes(3_500_000)


class Ranges:
    def __init__(self):
        self.sizes = []
        self.open = remote_opener(self, {"size": len(CONTENT)})

    def file_bytes(self, file, start, end):
        self.sizes.append(len(CONTENT[start:end]))
        return CONTENT[start:end]

    def read(self, start, size):
        with self.open() as file:
            file.seek(start)
            return file.read(size)


def test_any_range_has_the_files_bytes():
    ranges, random = Ranges(), np.random.default_rng(1)
    for _ in range(300):
        start, size = int(random.integers(len(CONTENT) + 9000)), int(10 ** random.uniform(0, 6.3))
        assert ranges.read(start, size) == CONTENT[start : start + size]


def test_rows_of_tiles_that_lie_near_each_other_share_a_request():
    ranges = Ranges()
    for start in range(0, 1_000_000, 100_000):
        ranges.read(start, 5000)
    assert ranges.sizes == [2**16, 2**20]


def test_scattered_reads_fetch_little():
    ranges = Ranges()
    for start in range(0, len(CONTENT), 1_100_000):
        ranges.read(start, 5000)
    assert ranges.sizes == [2**16] * 4
