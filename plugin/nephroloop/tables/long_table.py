"""A CSV table that is too long for memory, and whose columns are known only at its end."""

import io
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from nephroloop.saving import saving
from nephroloop.tables.own_columns import own_titles
from nephroloop.tables.writing import Row, write_csv


class LongTable:
    def __init__(self, spool: IO[bytes]) -> None:
        self.length, self._parts, self._spool = 0, 0, spool
        self._titles: dict[str, object] = {}
        self._own: dict[str, object] = {}

    def add(self, rows: list[Row], metadata: Row) -> None:
        """`metadata` is the user's own columns, for each of those rows."""
        for row in rows:
            self._titles |= row
        self._own |= metadata
        pickle.dump((rows, metadata), self._spool)
        self.length, self._parts = self.length + len(rows), self._parts + 1

    def write(self, file: IO[str]) -> None:
        own = own_titles(self._titles, self._own)
        self._spool.seek(0)
        parts = (pickle.load(self._spool) for _ in range(self._parts))
        rows = (r | {own[t]: v for t, v in more.items()} for some, more in parts for r in some)
        write_csv(file, rows, [*self._titles, *own.values()])


@contextmanager
def long_table(path: Path) -> Iterator[LongTable]:
    """Its rows wait on the same disk, and it is saved when the block ends."""
    with TemporaryFile(dir=path.parent) as spool:
        yield (table := LongTable(spool))
        with saving(path) as file:
            text = io.TextIOWrapper(file, "utf-8-sig", "replace", newline="")
            table.write(text)
            text.detach()
