"""Entropy, mutual information and their kin, on columns of data or on distributions."""

from typing import Any, NamedTuple

import numpy as np
from narwhals.dependencies import is_pandas_series
from scipy.special import rel_entr, xlogy

from ._input.containers import as_table
from ._input.variables import Variable, countable, joint_codes, read_arguments, sort_columns
from ._kernels.compile import Array
from ._measures import formulas
from ._measures.matrix import information_matrix
from ._measures.modelled import Rows, modelled_information, modelled_test
from ._methods.choice import TESTING_METHODS as METHODS
from ._statistics.chi2 import chi2_pvalue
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
    >>> round(statistic, 3), dof, round(pvalue, 3)
    (0.0, 1, 1.0)
    """

    statistic: float
    dof: int
    pvalue: float


def _unit(base: float | None) -> float:
    if base is not None and not (0 < base < np.inf and base != 1):
        raise ValueError(f"base must be a positive number other than 1, such as 2; got {base!r}.")
    return 1.0 if base is None else float(np.log(base))


def _read(method: str, /, **arguments: Any) -> tuple[list[Variable], int]:
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(map(repr, METHODS))}; got {method!r}.")
    read = read_arguments(**arguments)
    return [sort_columns(columns, method) for columns in read], len(read[0][0])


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
        "adaptive" counts labels and whole numbers. A continuous x needs a Gaussian method, and
        then adds its differential entropy, which may be negative. `given` may be continuous.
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
    if method == "adaptive":
        columns, others = read_arguments(x=x, given=given)
        own = countable(columns)
        z = sort_columns(others, method, True)
        n = len(columns[0])
        known = _information(own, z, Variable([], []), n, method)
        return max(formulas.counted_entropy(own.labels, n) - known, 0.0) / _unit(base)
    (own, z), n = _read(method, x=x, given=given)
    joint, rest = (formulas.differential_entropy(v, n, method != "gaussian") for v in (own + z, z))
    return (joint - rest) / _unit(base)


def _information(x: Variable, y: Variable, z: Variable, n: int, method: str) -> float:
    if not (x + y + z).numbers:
        return formulas.counted_information(x, y, z, n)
    if method == "adaptive":
        return modelled_information(x, y, z, n)
    return formulas.gaussian_test(x, y, z, n, method != "gaussian")[0] / (2 * n)


def mutual_info(
    x: Any, y: Any, given: Any = None, method: str = "adaptive", *, base: float | None = None
) -> float:
    """The mutual information I(x; y), or the conditional I(x; y | given).

    When every column is categorical this is the textbook value, however few the rows. Labels,
    and numbers with at most 10 distinct values, are categorical. Otherwise it is an estimate that
    uses only the order of numbers, and errs on the low side.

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


def g_test(
    x: Any,
    y: Any,
    given: Any = None,
    method: str = "adaptive",
    *,
    groups: Any = None,
    time_ordered: bool = False,
) -> GTestResult:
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
    groups : list, array or series, default=None
        Rows that share a label are not independent.
    time_ordered : bool, default=False
        Whether rows are consecutive in time, within each group if there are groups.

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
    rows = Rows.of(n, groups, time_ordered)
    if method == "adaptive":
        statistic, dof, pvalue = modelled_test(first, second, z, rows)
    else:
        statistic, dof = formulas.gaussian_test(first, second, z, n, method != "gaussian")
        pvalue = chi2_pvalue(statistic, dof)
        if not rows.are_independent:  # the formulas cannot allow for that, so both must reject
            pvalue = max(pvalue, modelled_test(first, second, z, rows)[2])
    return GTestResult(float(statistic), round(dof), float(pvalue))


def mutual_info_matrix(X: Any, normalize: bool = False) -> Array:
    """The mutual information between all pairs of columns.

    Parameters
    ----------
    X : frame, array, sparse matrix or list of shape (n_samples, n_features)
        A raw table of up to 10,000 columns.
    normalize : bool, default=False
        Divide by the geometric mean of the two columns' information with themselves, so that
        values run from 0 to 1, with 1 on the diagonal.

    Returns
    -------
    ndarray of shape (n_features, n_features)
        In nats, as `mutual_info` gives them, except that chance is taken off where a table of
        categories is thinly filled. So an identifier is related to nothing.

    Examples
    --------
    >>> from skmi import mutual_info_matrix
    >>> rows = [["a", 0, 0], ["a", 0, 1], ["b", 1, 0], ["b", 1, 1]] * 25
    >>> mutual_info_matrix(rows, normalize=True).round(2)
    array([[1., 1., 0.],
           [1., 1., 0.],
           [0., 0., 1.]])
    """
    matrix = information_matrix(as_table(X))
    if not normalize:
        return matrix
    roots = np.sqrt(np.maximum(matrix.diagonal(), 1e-300))
    matrix = np.minimum(matrix / roots / roots[:, None], 1)
    np.fill_diagonal(matrix, 1)
    return matrix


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
    read = read_arguments(y=y, x=x)
    (outcome, seen), n = map(countable, read), len(read[0][0])
    classes, n_classes = joint_codes(outcome.labels, n)
    _, values = number_keys(joint_codes(seen.labels, n)[0])
    joint = KeyedSums.of(values * n_classes + classes, np.ones(n))
    sizes = np.bincount(values)
    owners = joint.keys // n_classes
    left = -np.bincount(owners, xlogy(joint.sums, joint.sums / sizes[owners])) / sizes
    gains = (formulas.counted_entropy(outcome.labels, n) - left) / _unit(base)
    rows = np.unique(values, return_index=True)[1]
    names = [column[rows].objects() for column in seen.labels]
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
