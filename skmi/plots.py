"""Plots of a fitted selector. They need matplotlib: install the extra `plot`."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._kernels.compile import Array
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
}


def _axes(ax: Any, n_rows: float) -> Any:
    import matplotlib.pyplot as plt

    return (
        plt.subplots(figsize=(8, 2 + 0.26 * n_rows), layout="constrained")[1] if ax is None else ax
    )


def _label_rows(ax: Any, names: Any) -> None:
    """Names are the user's text, never markup. Long ones keep both ends, which often differ."""
    half, texts = _LONGEST_NAME // 2, [" ".join(str(name).split()) for name in names]
    labels = [t if len(t) <= _LONGEST_NAME else f"{t[: half - 1]}…{t[-half:]}" for t in texts]
    ax.set_yticks(range(len(labels)), labels, parse_math=False, usetex=False)
    ax.spines[["top", "right"]].set_visible(False)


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
        The entropy of a class target, drawn as the ceiling of the total.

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
        if self.target_entropy is not None:
            ax.axvline(self.target_entropy, color="black", ls=":", label="entropy of the target")
        ax.axhline(len(names) - 0.45, color="#777777", linewidth=0.8)
        reason = _STOP_REASONS.get(self.stop_reason, self.stop_reason)
        stop = f" stopped after {n_picks:,} pick{'s' * (n_picks != 1)}: {reason}"
        ax.text(0, len(names) + 0.05, stop, va="center", color="#444444", style="italic")
        _label_rows(ax, names)
        ax.set(
            xlabel="information about the target (nats)",
            xlim=(0, None),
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
        # An ID's textbook information is all chance, and must not squash the rest.
        real = alone[shown][informs[shown] | (status[shown] == "selected")]
        widest = max(real.max(initial=0), table["score"][shown].max()) or alone[shown].max() or 1
        which = f"\n{len(shown):,} of {len(status):,} columns" * (len(shown) < len(status))
        ax.set(
            xlabel=f"information about the target (nats){which}",
            xlim=(0, 1.05 * widest),
            ylim=(len(shown) - 0.4, -0.6),
        )
        handles = [
            Patch(color="black", alpha=0.25, label="alone"),
            Patch(color="black", label="score"),
        ]
        handles += [
            Patch(color=c, label=s.replace("_", " "))
            for s, c in _COLORS.items()
            if s in status[shown]
        ]
        ax.legend(handles=handles, **_LEGEND)
        self.ax_, self.figure_ = ax, ax.figure
        return self
