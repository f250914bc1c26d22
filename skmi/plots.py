"""Plots of a fitted selector, and of a table. They need matplotlib: install the extra `plot`."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._input.containers import as_table, column_names
from ._kernels.compile import Array
from .cross_validation import GreedyCMISelectorCV
from .measures import mutual_info_matrix
from .selectors import GreedyCMISelector, MutualInfoSelector

_LONGEST_NAME = 36
_COLORS = {  # told apart with any kind of colour vision
    "selected": "#0072b2",
    "not_needed": "#009e73",
    "redundant": "#e69f00",
    "uninformative": "#777777",
    "untestable": "#cc79a7",
}
_LEGEND = {  # above the axes, running left over the names if it must
    "loc": "lower right",
    "bbox_to_anchor": (1, 1),
    "ncols": 4,
    "frameon": False,
    "fontsize": "small",
}
_STOP_REASONS = {
    "nothing_left": "nothing left to add",
    "too_few_rows": "too few rows to tell more",
    "threshold": "the next gain is below threshold",
    "max_features": "max_features reached",
    "n_features_to_select": "n_features_to_select reached",
    "callback": "a callback asked to",
    "cross_validation": "more did not predict better",
}


def _axes(ax: Any, n_rows: float) -> Any:
    import matplotlib.pyplot as plt

    return (
        plt.subplots(figsize=(8, 2 + 0.26 * n_rows), layout="constrained")[1] if ax is None else ax
    )


def _label(axis: Any, names: Any, **style: Any) -> None:
    """Names are the user's text, never markup. Long ones keep both ends, which often differ."""
    half = _LONGEST_NAME // 2
    texts = [" ".join(str(name).split()) for name in names]
    labels = [t if len(t) <= _LONGEST_NAME else f"{t[: half - 1]}…{t[-half:]}" for t in texts]
    axis.set_ticks(range(len(labels)), labels, parse_math=False, usetex=False, **style)


def _label_rows(ax: Any, names: Any) -> None:
    _label(ax.yaxis, names)
    ax.spines[["top", "right"]].set_visible(False)


def _label_bars(ax: Any, bars: Any, shares: Array) -> None:
    texts = [f"{share:.1%}" if share >= 0.0005 else "" for share in shares]
    ax.bar_label(bars, texts, padding=7, fontsize="small", color="#333333")


def _information_label(has_shares: bool) -> str:
    return "information about the target (nats" + "; % of its entropy" * has_shares + ")"


def _check_top(top: int) -> None:
    if not isinstance(top, int | np.integer) or top < 1:
        raise ValueError(f"top must be a positive whole number; got {top!r}.")


class SelectionPathDisplay:
    """The gain of each pick, the running total, and where and why the search stopped.

    Make one with `from_estimator`.

    Parameters
    ----------
    features : array-like of str
        The picks, in order.
    scores : array-like of float
        The gain of each, in nats.
    stop_reason : str
        The selector's `stop_reason_`.
    target_entropy : float, default=None
        The entropy of a class target, of which each gain is given as a share.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    bars_ : matplotlib BarContainer
        The gains.
    line_ : matplotlib Line2D
        The running total.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skmi import GreedyCMISelector, SelectionPathDisplay
    >>> selector = GreedyCMISelector(3).fit(*load_wine(return_X_y=True, as_frame=True))
    >>> len(SelectionPathDisplay.from_estimator(selector).bars_)
    3
    """

    def __init__(
        self, *, features: Any, scores: Any, stop_reason: str, target_entropy: float | None = None
    ) -> None:
        self.features = features
        self.scores = scores
        self.stop_reason = stop_reason
        self.target_entropy = target_entropy

    @classmethod
    def from_estimator(cls, estimator: GreedyCMISelector, *, ax: Any = None, top: int = 30) -> Self:
        """Plot the path of a fitted `GreedyCMISelector`. `ax` and `top` are as in `plot`."""
        if not isinstance(estimator, GreedyCMISelector):
            raise TypeError(
                f"Only a GreedyCMISelector has a path, and this is a {type(estimator).__name__}. "
                "FeatureRankingDisplay plots either selector."
            )
        check_is_fitted(estimator)
        return cls(
            features=estimator.path_["feature"],
            scores=estimator.path_["score"],
            stop_reason=estimator.stop_reason_,
            target_entropy=estimator.target_entropy_,
        ).plot(ax, top=top)

    def plot(self, ax: Any = None, *, top: int = 30) -> Self:
        """Draw on `ax`, or on a new figure. Picks after the first `top` share one bar."""
        _check_top(top)
        names, gains = list(self.features), np.asarray(self.scores, float)
        n_picks = len(names)
        if n_picks > top + 1:
            names = [*names[:top], f"({n_picks - top:,} more picks)"]
            gains = np.append(gains[:top], gains[top:].sum())
        ax, rows = _axes(ax, len(names)), np.arange(len(names))
        self.bars_ = ax.barh(rows, gains, 0.6, color=_COLORS["selected"], label="gain of the pick")
        style = {"color": "#d55e00", "marker": "o", "markersize": 4}
        (self.line_,) = ax.plot(gains.cumsum(), rows, label="running total", **style)
        total, entropy = gains.sum(), self.target_entropy
        if entropy:
            _label_bars(ax, self.bars_, gains / entropy)
            self.line_.set_label(f"running total, to {total / entropy:.0%} of the entropy")
        if entropy and entropy <= 1.25 * total:  # further out, it would squeeze the bars
            ax.axvline(entropy, color="black", ls=":", label="entropy of the target")
        ax.axhline(len(names) - 0.45, color="#777777", linewidth=0.8)
        reason = _STOP_REASONS.get(self.stop_reason, self.stop_reason)
        stop = f" stopped after {n_picks:,} pick{'s' * (n_picks != 1)}: {reason}"
        ax.text(0, len(names) + 0.05, stop, va="center", color="#444444", style="italic")
        _label_rows(ax, names)
        ax.set(
            xlabel=_information_label(bool(entropy)),
            xlim=(0, max(ax.get_xlim()[1], 1.15 * gains.max(initial=0))),
            ylim=(len(names) + 0.6, -0.6),
        )
        ax.legend(**_LEGEND)
        self.ax_, self.figure_ = ax, ax.figure
        return self


class FeatureRankingDisplay:
    """Each column's information alone, beside its score given the selection, coloured by status.

    Make one with `from_estimator`.

    Parameters
    ----------
    summary : dict of arrays
        What the selector's `summary` returns.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    mutual_info_bars_, score_bars_ : matplotlib BarContainer

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skmi import FeatureRankingDisplay, GreedyCMISelector
    >>> selector = GreedyCMISelector().fit(*load_wine(return_X_y=True, as_frame=True))
    >>> len(FeatureRankingDisplay.from_estimator(selector, top=8).score_bars_)
    8
    """

    def __init__(self, *, summary: dict[str, Array]) -> None:
        self.summary = summary

    @classmethod
    def from_estimator(
        cls, estimator: GreedyCMISelector | MutualInfoSelector, *, ax: Any = None, top: int = 25
    ) -> Self:
        """Plot the ranking of either fitted selector. `ax` and `top` are as in `plot`."""
        if not isinstance(estimator, GreedyCMISelector | MutualInfoSelector):
            raise TypeError(f"Expected an skmi selector, and this is a {type(estimator).__name__}.")
        return cls(summary=estimator.summary()).plot(ax, top=top)

    def plot(self, ax: Any = None, *, top: int = 25) -> Self:
        """Draw `top` columns on `ax`, or on a new figure.

        The selected ones come first. Then come those that a reader would miss most: the ones that
        inform alone, by how much.
        """
        from matplotlib.patches import Patch

        _check_top(top)
        table = {key: np.asarray(values) for key, values in self.summary.items()}
        status, alone = table["status"], table["mutual_info"]
        informs = np.isin(status, ["redundant", "not_needed"])
        shown = np.lexsort((-alone * informs, ~informs, status != "selected"))[:top]
        ax, rows = _axes(ax, 1.15 * len(shown)), np.arange(len(shown))
        colors = [_COLORS[value] for value in status[shown]]
        self.mutual_info_bars_ = ax.barh(rows - 0.2, alone[shown], 0.4, color=colors, alpha=0.35)
        self.score_bars_ = ax.barh(rows + 0.2, table["score"][shown], 0.4, color=colors)
        _label_rows(ax, table["feature"][shown])
        if "entropy_share" in table:
            _label_bars(ax, self.score_bars_, table["entropy_share"][shown])
        # An ID's textbook information is all chance, and must not squash the rest.
        real = alone[shown][informs[shown] | (status[shown] == "selected")]
        widest = max(real.max(initial=0), table["score"][shown].max()) or alone[shown].max() or 1
        which = f"\n{len(shown):,} of {len(status):,} columns" * (len(shown) < len(status))
        ax.set(
            xlabel=_information_label("entropy_share" in table) + which,
            xlim=(0, 1.13 * widest),
            ylim=(len(shown) - 0.4, -0.6),
        )
        handles = [
            Patch(color=c, label=s.replace("_", " "))
            for s, c in _COLORS.items()
            if s in status[shown]
        ]
        title = "pale bar: information alone; solid bar: score"
        ax.legend(
            handles=handles, title=title, title_fontsize="small", alignment="right", **_LEGEND
        )
        self.ax_, self.figure_ = ax, ax.figure
        return self


class SelectionCurveDisplay:
    """The held-out score against the number of picks, with the size that was chosen.

    Make one with `from_estimator`.

    Parameters
    ----------
    cv_results : dict of arrays
        The selector's `cv_results_`.
    n_features : int
        The size that was chosen.
    score_name : str, default="held-out score"
        The label of the axis.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    line_ : matplotlib Line2D
        The mean score.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skmi import GreedyCMISelectorCV, SelectionCurveDisplay
    >>> selector = GreedyCMISelectorCV().fit(*load_wine(return_X_y=True))
    >>> len(SelectionCurveDisplay.from_estimator(selector).line_.get_xdata())
    13
    """

    def __init__(
        self, *, cv_results: dict[str, Array], n_features: int, score_name: str = "held-out score"
    ) -> None:
        self.cv_results = cv_results
        self.n_features = n_features
        self.score_name = score_name

    @classmethod
    def from_estimator(cls, estimator: GreedyCMISelectorCV, *, ax: Any = None) -> Self:
        """Plot the curve of a fitted `GreedyCMISelectorCV` on `ax`, or on a new figure."""
        if not isinstance(estimator, GreedyCMISelectorCV):
            raise TypeError(
                f"Only a GreedyCMISelectorCV has a curve, and this is a {type(estimator).__name__}."
            )
        check_is_fitted(estimator)
        name = estimator.scoring if isinstance(estimator.scoring, str) else "score"
        name = "share of the target explained" if estimator.estimator is None else name
        return cls(
            cv_results=estimator.cv_results_,
            n_features=estimator.n_features_,
            score_name=f"held-out {name}",
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax, color = _axes(ax, 8), _COLORS["selected"]
        sizes, mean, spread = (
            self.cv_results[key] for key in ("n_features", "mean_test_score", "std_test_score")
        )
        (self.line_,) = ax.plot(sizes, mean, "o-", markersize=3, color=color, label="mean")
        ax.fill_between(
            sizes,
            mean - spread,
            mean + spread,
            color=color,
            alpha=0.2,
            lw=0,
            label="± SD over folds",
        )
        ax.axvline(self.n_features, color="black", ls=":", label=f"chosen: {self.n_features:,}")
        ax.set(xlabel="number of picks", ylabel=self.score_name)
        ax.locator_params("x", integer=True)
        ax.spines[["top", "right"]].set_visible(False)
        ax.legend(**_LEGEND)
        self.ax_, self.figure_ = ax, ax.figure
        return self


class MutualInfoMatrixDisplay:
    """A heat map of the information between columns, ordered so that redundant ones sit together.

    Make one with `from_data`, or from what `mutual_info_matrix` returned.

    Parameters
    ----------
    matrix : ndarray of shape (n_features, n_features)
        In nats, or normalised.
    feature_names : array-like of str, default=None
        The columns' names.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    im_ : matplotlib AxesImage
    order_ : ndarray of shape (n_features,)
        The positions of the columns, as they are shown.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skmi import MutualInfoMatrixDisplay
    >>> MutualInfoMatrixDisplay.from_data(load_wine(as_frame=True).data).im_.get_array().shape
    (13, 13)
    """

    def __init__(self, matrix: Any, *, feature_names: Any = None) -> None:
        self.matrix = matrix
        self.feature_names = feature_names

    @classmethod
    def from_data(cls, X: Any, *, normalize: bool = True, ax: Any = None) -> Self:
        """Plot `mutual_info_matrix(X, normalize)` on `ax`, or on a new figure."""
        X = as_table(X)
        return cls(mutual_info_matrix(X, normalize), feature_names=column_names(X)).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on a new figure. Past 100 columns there is no room for names."""
        from scipy.cluster.hierarchy import leaves_list, linkage

        matrix = np.asarray(self.matrix, float)
        if matrix.ndim != 2 or len(matrix) != matrix.shape[1]:
            raise ValueError(f"matrix must be square, but it has the shape {matrix.shape}.")
        size, names = len(matrix), self.feature_names
        shared, self.order_ = matrix[np.triu_indices(size, 1)], np.arange(size)
        if size > 2:
            self.order_ = leaves_list(
                linkage(shared.max() - shared, "average", optimal_ordering=size <= 500)
            )
        ax = _axes(ax, 20)
        # The diagonal says nothing, and would leave no colours for the rest.
        self.im_ = ax.imshow(
            matrix[np.ix_(self.order_, self.order_)],
            "Blues",
            vmin=0,
            vmax=shared.max(initial=0) or 1,
        )
        unit = "normalised" if (matrix.diagonal() == 1).all() else "nats"
        ax.figure.colorbar(
            self.im_, ax=ax, shrink=0.7, extend="max", label=f"mutual information ({unit})"
        )
        shown = [f"x{j}" if names is None else names[j] for j in self.order_] * (size <= 100)
        _label(ax.xaxis, shown, rotation=90, fontsize=min(10, 330 / size))
        _label(ax.yaxis, shown, fontsize=min(10, 330 / size))
        self.ax_, self.figure_ = ax, ax.figure
        return self
