"""Machine code on disk. Trouble with it may cost a compilation, and never a fit."""

import hashlib
import pickle
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


# Helpers are compiled into their callers, so a change in any file outdates every kernel.
_SOURCES = _digest(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


class _Files:
    """One file for each signature. numba's own index of them is what processes race for."""

    def __init__(self, folder: str, kernel: str) -> None:
        self._folder, self._kernel = Path(folder), kernel

    def _path(self, key: Any) -> Path:
        build = repr((key, numba.__version__, numba.config.BOUNDSCHECK)).encode()
        return self._folder / f"{self._kernel}.{_SOURCES}.{_digest(build)}.nbc"

    def load(self, key: Any) -> Any:
        checksum, _, content = self._path(key).read_bytes().partition(b"\n")
        return pickle.loads(content) if checksum.decode() == _digest(content) else None

    def save(self, key: Any, compiled: Any) -> None:
        content, draft = dumps(compiled), self._folder / f"{uuid.uuid4().hex}.tmp"
        try:
            draft.write_bytes(_digest(content).encode() + b"\n" + content)
            draft.replace(self._path(key))
        finally:
            draft.unlink(missing_ok=True)
        for path in self._folder.glob(f"{self._kernel}.*.nbc"):
            if _SOURCES not in path.name:
                path.unlink()


class KernelCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _Files(self.cache_path, f"{function.__module__}.{function.__name__}")

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Without first loading numba's compiler, which takes longer than all the kernels."""
        with suppress(Exception):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)
