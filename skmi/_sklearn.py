"""The private parts of scikit-learn that skmi uses, all in one place."""

from sklearn.base import _fit_context as fit_context
from sklearn.utils._param_validation import Interval, RealNotInt, StrOptions
from sklearn.utils._set_output import _get_output_config

__all__ = ["Interval", "RealNotInt", "StrOptions", "fit_context", "output_container"]


def output_container(transformer: object) -> str:
    """What `set_output` or the global configuration asks for: "default", "pandas" or "polars"."""
    return _get_output_config("transform", transformer)["dense"]
