"""Run kernels on several threads."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
_WORTH_A_THREAD = 200_000  # operations; handing less than this over costs more than it saves


_BLAS_IS_LIMITED = Lock()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class Threads:
    """A pool that lives for one fit, so that a fork never inherits dead threads."""

    def __init__(self, n_jobs: int | None = None) -> None:
        # numba's count follows the CPU affinity, and the limit that joblib sets in its workers.
        cores = numba.config.NUMBA_NUM_THREADS
        self.count = (
            cores if n_jobs is None else max(1, cores + 1 + n_jobs if n_jobs < 0 else n_jobs)
        )
        self._pool = ThreadPoolExecutor(max(1, self.count - 1), thread_name_prefix="skmi")

    def __enter__(self) -> "Threads":
        # BLAS's idle threads would spin on our cores. The limit is global, so one fit owns it.
        self._exits = ExitStack()
        if _BLAS_IS_LIMITED.acquire(blocking=False):
            self._exits.callback(_BLAS_IS_LIMITED.release)
            self._exits.enter_context(_blas().limit(limits=1))
        self._exits.enter_context(self._pool)
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return Threads, (self.count,)

    def split(self, size: int, work: float) -> list[slice]:
        """Slices of `size` independent items: enough to share, and short enough to interrupt."""
        if work < _WORTH_A_THREAD:
            return [slice(0, size)]
        step = -(-size // (self.count * (1 + int(work // 2e7))))
        step += -step % 4 if size >= 4 * self.count else 0  # kernels take four at a time
        return [slice(low, min(low + step, size)) for low in range(0, size, step)]

    def map(self, function: Callable[[Any], T], items: Sequence[Any], work: float = 1e9) -> list[T]:
        """The results in order. The calling thread works too, so Ctrl-C reaches it."""
        if min(self.count, len(items)) < 2 or work < _WORTH_A_THREAD:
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
            helper.result()
        return results


ONE_THREAD = Threads(1)
