"""The parts of scikit-learn that are private, or differ between its versions, all in one place."""

from importlib.util import find_spec
from typing import Any

import narwhals.stable.v2 as nw
import scipy.sparse
from sklearn import get_config
from sklearn.base import _fit_context as fit_context
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads as default_thread_count
from sklearn.utils._param_validation import HasMethods, Interval, RealNotInt, StrOptions
from sklearn.utils._set_output import _get_output_config

__all__ = [
    "CallbackSupport",
    "HasMethods",
    "Interval",
    "RealNotInt",
    "StrOptions",
    "default_thread_count",
    "fit_context",
    "output_container",
    "with_names",
    "with_sparse_interface",
]


class _NoCallbacks:
    """Before scikit-learn 1.9 there are no callbacks to tell."""

    def _init_callback_context(self, *_: Any, **__: Any) -> Any:
        return _NoCallbacks()

    subcontext = call_on_fit_task_begin = _init_callback_context

    def call_on_fit_task_end(self, **_: Any) -> bool:
        return False


CallbackSupport: Any = _NoCallbacks
if find_spec("sklearn.callback"):
    from sklearn.callback import CallbackSupportMixin

    CallbackSupport = CallbackSupportMixin


def output_container(transformer: object) -> str:
    """What `set_output` or the global configuration asks for: "default", "pandas" or "polars"."""
    return _get_output_config("transform", transformer)["dense"]


class _Named:
    """No more than a frame's shape and names, in the interchange protocol."""

    def __init__(self, shape: tuple[int, int], names: list[Any]) -> None:
        self.shape, self.column_names = shape, lambda: names

    def __dataframe__(self) -> "_Named":
        return self

    def __len__(self) -> int:
        return 1

    def __getitem__(self, _: int) -> range:
        return range(self.shape[1])


def with_names(table: Any, names: list[Any] | None) -> Any:
    """What to validate. Before 1.9, names are looked for only in pandas and in that protocol."""
    is_seen = (
        names is None
        or CallbackSupport is not _NoCallbacks
        or nw.dependencies.is_pandas_dataframe(table)
    )
    return table if is_seen or names is None else _Named(table.shape, names)


def with_sparse_interface(matrix: Any) -> Any:
    """A CSR matrix or array, as the configuration asks. Before 1.9 there is no such setting."""
    kinds = {"sparray": scipy.sparse.csr_array, "spmatrix": scipy.sparse.csr_matrix}
    return kinds.get(get_config().get("sparse_interface"), type(matrix))(matrix)
