"""Run kernels on several threads."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from .._sklearn import default_thread_count

T = TypeVar("T")
WORTH_A_THREAD = 1.5e6  # nanoseconds; handing less than this over costs more than it saves


class Threads:
    """A pool that lives for one fit, so that a fork never inherits dead threads."""

    def __init__(self, n_jobs: int | None = None) -> None:
        if n_jobs is None or n_jobs < 0:
            n_jobs = max(1, default_thread_count() + 1 + (n_jobs or -1))
        self.count = n_jobs
        self._pool = ThreadPoolExecutor(max(1, self.count - 1), thread_name_prefix="skmi")

    def __enter__(self) -> "Threads":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return Threads, (self.count,)

    def map(self, function: Callable[[Any], T], items: Sequence[Any], work: float) -> list[T]:
        """The results in order, for about `work` nanoseconds in all.

        The calling thread works too, so Ctrl-C reaches it.
        """
        if min(self.count, len(items)) < 2 or work < WORTH_A_THREAD:
            return [function(item) for item in items]
        results: list[Any] = [None] * len(items)
        queue = deque(range(len(items)))

        def drain() -> None:
            try:
                while True:
                    try:
                        i = queue.popleft()
                    except IndexError:
                        return
                    results[i] = function(items[i])
            finally:
                queue.clear()

        helpers = [self._pool.submit(drain) for _ in range(min(self.count, len(items)) - 1)]
        drain()
        for helper in helpers:
            if not helper.cancel():  # one that never began may be waiting for this very thread
                helper.result()
        return results


def slices(stop: int, step: int, start: int = 0) -> list[slice]:
    return [slice(low, min(low + step, stop)) for low in range(start, stop, step)]


ONE_THREAD = Threads(1)
