"""Threads that a slide's layers share, so that no core waits for the end of a layer."""

import queue
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Self, TypeVar

from nephroloop.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")


class WorkerPool:
    """Each layer has a thread that hands its windows to the shared workers. Exiting stops them."""

    def __init__(self, layers: int, threads: int) -> None:
        self._layer_threads, self._workers = ThreadPoolExecutor(layers), ThreadPoolExecutor(threads)
        self._threads = threads
        self._shares: dict[str, float] = {}
        self._updates: queue.SimpleQueue[tuple[str, float | Future]] = queue.SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.shutdown(cancel_futures=True)
        self._layer_threads.shutdown(cancel_futures=True)

    def start_layer(self, name: str, work: Callable[[], Result]) -> Future[Result]:
        self._shares[name] = 0
        future = self._layer_threads.submit(work)
        future.add_done_callback(lambda _: self._updates.put((name, future)))
        return future

    def map(self, name: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Few items wait at a time, so that a layer that others wait for is not kept back."""
        waiting = (self._workers.submit(work, item) for item in items)
        started, results = deque(islice(waiting, 2 * self._threads)), []
        while started:
            results.append(started.popleft().result())
            started.extend(islice(waiting, 1))
            self._updates.put((name, len(results) / len(items)))
        return results

    def finish(self, progress: Progress) -> None:
        """Wait for every layer, or the first error. `progress` is called on this thread alone."""
        left = len(self._shares)
        while left:
            name, update = self._updates.get()
            if isinstance(update, Future):
                update.result()
                update, left = 1, left - 1
            self._shares[name] = max(self._shares[name], update)
            progress(sum(self._shares.values()) / len(self._shares), f"Finding {name}")
