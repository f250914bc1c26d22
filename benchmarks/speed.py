"""Time skmi beside every peer that is installed, on the same tables and cores.

    python benchmarks/speed.py [--real] [--chart FILE] [WORKLOAD ...]

Prints seconds, and the peak megabytes beyond the input. Selectors make 20 picks, except "auto".
"""

import argparse
import warnings

import pandas as pd
import peers
import scipy.sparse
from workloads import WORKLOADS, floats

from skmi import GreedyCMISelector

FORWARD = "praznik CMIM", "praznik JMI", "praznik CMI", "mrmrs", "fastcan", "fast_select"


def time_all(X, y):
    numbers = peers.as_numbers(X)
    sparse = scipy.sparse.issparse(X)
    all_floats = numbers is X and not sparse and X.dtype.kind == "f"
    for name, run in peers.OWN.items():
        if all_floats or "Gaussian" not in name:
            yield name, run(X, y)
    if sparse:
        yield "skmi greedy, 50", peers.skmi(GreedyCMISelector(50), X, y)
    for name, run in peers.installed_peers().items():
        if name in peers.TAKES_SPARSE or not sparse:
            yield name, run(numbers, y)


def ratios(seconds):
    """How many times as fast skmi is as the fastest peer of each kind."""
    forward, ranking = (seconds.filter(kind).min(axis=1) for kind in (FORWARD, peers.RANKERS))
    found = {
        "rank": ranking / seconds["skmi rank"],
        "greedy": forward / seconds["skmi greedy"],
        "greedy, auto": forward / seconds["skmi greedy, auto"],
    }
    return pd.DataFrame(found)


def draw(seconds, path):
    import matplotlib.pyplot as plt

    panels = {
        "Ranking": ["skmi rank", "praznik MIM", "mutual_info_*"],
        "20 forward picks": ["skmi greedy", "praznik CMIM", "mrmrs", "fastcan"],
    }
    figure, axes = plt.subplots(1, 2, figsize=(10, 4.8), sharey=True, layout="constrained")
    for ax, (title, names) in zip(axes, panels.items(), strict=True):
        for (name, times), marker in zip(seconds.filter(names).items(), "osD^", strict=False):
            own = name.startswith("skmi")
            ax.plot(times, seconds.index, marker, label=name, ms=9 if own else 5, zorder=3 - own)
        ax.set(xscale="log", xlabel=f"{title}: seconds (less is better)")
        ax.grid(alpha=0.3)
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    axes[0].invert_yaxis()
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", action="store_true", help="time the tables of datasets.py")
    parser.add_argument("--chart", metavar="FILE")
    parser.add_argument("names", nargs="*", metavar="WORKLOAD")
    options, tables, rows = parser.parse_args(), WORKLOADS, []
    if options.real:
        from datasets import TABLES as tables
    warnings.simplefilter("ignore")
    for n_classes in 0, 2, 3:  # so that no compilation is timed
        for run in peers.OWN.values():
            run(*floats(200, 30, n_classes))
    for table in options.names or tables:
        for name, result in time_all(*tables[table]()):
            if result:
                rows.append((table, name, *result))
                print(f"{table:20}{name:20}{result[0]:10.4f} s{result[1]:8.0f} MB", flush=True)
    results = pd.DataFrame(rows, columns=["table", "selector", "seconds", "megabytes"])
    seconds, megabytes = (
        results.pivot_table(what, "table", "selector", sort=False) for what in results.columns[2:]
    )
    for title, shown in ("Seconds", seconds), ("Megabytes", megabytes), ("Ratio", ratios(seconds)):
        print(f"\n{title}\n{shown.to_string(float_format='{:.3g}'.format, na_rep='')}")
    if options.chart:
        draw(seconds, options.chart)


if __name__ == "__main__":
    main()
