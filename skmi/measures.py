"""Entropy, mutual information and their kin, on columns of data or on distributions."""

from typing import Any, NamedTuple

import numpy as np
from narwhals.dependencies import is_pandas_series
from scipy.special import rel_entr, xlogy

from . import _estimates as estimates
from ._input.variables import Variable, joint_codes, read_arguments, sort_columns
from ._kernels.compile import Array
from ._methods import chi2_pvalue
from ._methods.choice import METHODS
from ._tables.counting import KeyedSums, number_keys


class GTestResult(NamedTuple):
    """What `g_test` returns.

    Attributes
    ----------
    statistic : float
        G, or the score statistic that stands in for it.
    dof : int
        Its degrees of freedom.
    pvalue : float
        The chance of such evidence if x and y are independent given the rest.

    Examples
    --------
    >>> from skmi import g_test
    >>> statistic, dof, pvalue = g_test(["a", "b"] * 20, ["u", "u", "v", "v"] * 10)
    >>> statistic, dof, pvalue
    (0.0, 1, 1.0)
    """

    statistic: float
    dof: int
    pvalue: float


def _unit(base: float | None) -> float:
    if base is not None and not (0 < base < np.inf and base != 1):
        raise ValueError(f"base must be a positive number other than 1, such as 2; got {base!r}.")
    return 1.0 if base is None else float(np.log(base))


def _read(
    method: str, whole_numbers: bool = False, /, **arguments: Any
) -> tuple[list[Variable], int]:
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(map(repr, METHODS))}; got {method!r}.")
    read = read_arguments(**arguments)
    return [sort_columns(columns, method, whole_numbers) for columns in read], len(read[0][0])


def entropy(
    x: Any, given: Any = None, *, method: str = "adaptive", base: float | None = None
) -> float:
    """The entropy H(x), or the conditional entropy H(x | given), of observed values.

    Parameters
    ----------
    x : list, array, series or frame
        One column, or several for their joint entropy. A gap is a value of its own.
    given : list, array, series or frame, default=None
        The columns to condition on.
    method : {"adaptive", "gaussian", "gaussian_unbiased"}, default="adaptive"
        "adaptive" counts labels and whole numbers. A continuous column needs a Gaussian method,
        and then adds its differential entropy, which may be negative.
    base : float, default=None
        2 gives bits. The default gives nats.

    Returns
    -------
    float
        The entropy.

    Examples
    --------
    >>> from skmi import entropy
    >>> round(entropy(list("AAAABBCD"), base=2), 6)
    1.75
    """
    (own, z), n = _read(method, True, x=x, given=given)
    if method == "adaptive":
        joint, rest = (estimates.counted_entropy(v.labels, n) for v in (own + z, z))
        return max(joint - rest, 0.0) / _unit(base)
    joint, rest = (estimates.differential_entropy(v, n, method != "gaussian") for v in (own + z, z))
    return (joint - rest) / _unit(base)


def _information(x: Variable, y: Variable, z: Variable, n: int, method: str) -> float:
    if not (x + y + z).numbers:
        return estimates.counted_information(x, y, z, n)
    if method == "adaptive":
        return estimates.adaptive_information(x, y, z, n)
    return estimates.gaussian_test(x, y, z, n, method != "gaussian")[0] / (2 * n)


def mutual_info(
    x: Any, y: Any, given: Any = None, method: str = "adaptive", *, base: float | None = None
) -> float:
    """The mutual information I(x; y), or the conditional I(x; y | given).

    When every column is categorical this is the textbook value, however few the rows. Labels,
    label codes and numbers with at most 10 distinct values are categorical.

    Parameters
    ----------
    x, y : list, array, series or frame
        One column each, or several.
    given : list, array, series or frame, default=None
        The columns to condition on.
    method : {"adaptive", "gaussian", "gaussian_unbiased"}, default="adaptive"
        How to deal with continuous columns.
    base : float, default=None
        2 gives bits. The default gives nats.

    Returns
    -------
    float
        The information, which is never negative.

    Examples
    --------
    >>> from skmi import mutual_info
    >>> a, b, a_xor_b = [0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0]
    >>> mutual_info(a, a_xor_b, base=2), mutual_info(a, a_xor_b, given=b, base=2)
    (0.0, 1.0)
    """
    (first, second, z), n = _read(method, x=x, y=y, given=given)
    return float(_information(first, second, z, n, method)) / _unit(base)


def g_test(x: Any, y: Any, given: Any = None, method: str = "adaptive") -> GTestResult:
    """Test whether x and y are independent, given some other columns.

    With the default method, a well-filled table of categories gets the textbook G-test. Anything
    else is tested through a model of y, in several forms. The result then has the statistic of the
    most telling form, and a p-value that is corrected for having tried them all.

    Parameters
    ----------
    x, y : list, array, series or frame
        One column each, or several.
    given : list, array, series or frame, default=None
        The columns to condition on.
    method : {"adaptive", "gaussian", "gaussian_unbiased"}, default="adaptive"
        The Gaussian methods use the asymptotic and the empirical degrees of freedom.

    Returns
    -------
    GTestResult
        `statistic`, `dof` and `pvalue`.

    Examples
    --------
    >>> import numpy as np
    >>> from skmi import g_test
    >>> z, noise, more_noise = np.random.default_rng(0).normal(size=(3, 2000))
    >>> x, y = z**2 + noise, np.abs(z) + more_noise
    >>> g_test(x, y).pvalue < 1e-9, g_test(x, y, given=z).pvalue < 0.05
    (True, False)
    """
    (first, second, z), n = _read(method, x=x, y=y, given=given)
    if method == "adaptive":
        statistic, dof, pvalue = estimates.adaptive_test(first, second, z, n)
    else:
        statistic, dof = estimates.gaussian_test(first, second, z, n, method != "gaussian")
        pvalue = chi2_pvalue(statistic, dof)
    return GTestResult(float(statistic), int(dof), float(pvalue))


def interaction_information(
    x: Any, y: Any, z: Any, *, method: str = "adaptive", base: float | None = None
) -> float:
    """I(x; y) - I(x; y | z): positive for redundancy, and negative for synergy.

    Parameters
    ----------
    x, y, z : list, array, series or frame
        One column each, or several.
    method : {"adaptive", "gaussian", "gaussian_unbiased"}, default="adaptive"
        How to deal with continuous columns.
    base : float, default=None
        2 gives bits. The default gives nats.

    Returns
    -------
    float
        The interaction information.

    Examples
    --------
    >>> from skmi import interaction_information
    >>> interaction_information([0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0], base=2)
    -1.0
    """
    (first, second, third), n = _read(method, x=x, y=y, z=z)
    alone, given = (_information(first, second, v, n, method) for v in (Variable([], []), third))
    return float(alone - given) / _unit(base)


def realized_information(y: Any, x: Any, *, base: float | None = None) -> dict[Any, float]:
    """H(y) - H(y | x = v) for each value v of x: how much seeing v lowers the uncertainty.

    It is negative where seeing v raises it. Its mean over the rows is the mutual information.

    Parameters
    ----------
    y, x : list, array, series or frame
        One categorical column each, or several.
    base : float, default=None
        2 gives bits. The default gives nats.

    Returns
    -------
    dict
        By value of x, or by tuple of values if it has several columns. A gap is None.

    Examples
    --------
    >>> from skmi import realized_information
    >>> rain, sky = [1] + [0] * 6, ["cloudy"] * 2 + ["clear"] * 5
    >>> {v: round(bits, 2) for v, bits in realized_information(rain, sky, base=2).items()}
    {'cloudy': -0.41, 'clear': 0.59}
    """
    (outcome, seen), n = _read("adaptive", True, y=y, x=x)
    classes, n_classes = joint_codes(outcome.labels, n)
    _, values = number_keys(joint_codes(seen.labels, n)[0])
    joint, sizes = KeyedSums.of(values * n_classes + classes, np.ones(n)), np.bincount(values)
    owners = joint.keys // n_classes
    left = -np.bincount(owners, xlogy(joint.sums, joint.sums / sizes[owners])) / sizes
    gains = (estimates.counted_entropy(outcome.labels, n) - left) / _unit(base)
    rows = np.unique(values, return_index=True)[1]
    names = [
        np.fromiter(
            [*(c.levels.tolist() if hasattr(c.levels, "tolist") else c.levels), None], object
        )[c.codes[rows]]
        for c in seen.labels
    ]
    keys = names[0] if len(names) == 1 else zip(*names, strict=True)
    return dict(zip(keys, gains.tolist(), strict=True))


def _distributions(p: Any, q: Any) -> list[Array]:
    if is_pandas_series(p) and is_pandas_series(q):  # value_counts() sorts each by its own counts
        p, q = p.align(q, fill_value=0)
    arrays = [np.asarray(values, float) for values in (p, q)]
    if arrays[0].shape != arrays[1].shape:
        raise ValueError(f"p has the shape {arrays[0].shape}, but q has {arrays[1].shape}.")
    for name, values in zip("pq", arrays, strict=True):
        if not (np.isfinite(values).all() and (values >= 0).all() and values.any()):
            raise ValueError(f"{name} must hold finite, non-negative numbers that are not all 0.")
    return [values / values.sum() for values in arrays]


def kl_divergence(p: Any, q: Any, *, base: float | None = None) -> float:
    """The Kullback-Leibler divergence D(p || q): the cost of coding p with a code made for q.

    Parameters
    ----------
    p, q : array-like
        Probabilities or counts of the same outcomes: in the same order, or as pandas series,
        which are paired by label. Each is scaled to sum to 1.
    base : float, default=None
        2 gives bits. The default gives nats.

    Returns
    -------
    float
        The divergence, which is infinite if q rules out an outcome that p allows.

    Examples
    --------
    >>> from skmi import kl_divergence
    >>> kl_divergence([1, 0], [0.5, 0.5], base=2)
    1.0
    """
    return max(float(rel_entr(*_distributions(p, q)).sum()), 0.0) / _unit(base)


def cross_entropy(p: Any, q: Any, *, base: float | None = None) -> float:
    """The cross entropy H(p, q) = H(p) + D(p || q).

    Parameters
    ----------
    p, q : array-like
        Probabilities or counts of the same outcomes: in the same order, or as pandas series,
        which are paired by label. Each is scaled to sum to 1.
    base : float, default=None
        2 gives bits. The default gives nats.

    Returns
    -------
    float
        The mean length of a code made for q, on outcomes drawn from p.

    Examples
    --------
    >>> from skmi import cross_entropy
    >>> cross_entropy([1, 0], [0.25, 0.75], base=2)
    2.0
    """
    return abs(float(xlogy(*_distributions(p, q)).sum())) / _unit(base)
