"""Time skmi beside every peer that is installed, on the same tables and cores.

    python benchmarks/speed.py [--real] [--only REGEX] [WORKLOAD ...]

Prints seconds, and the peak megabytes beyond the input. Selectors make 20 picks, except "auto".
"""

import argparse
import re
import warnings
from functools import partial

import pandas as pd
import peers
import scipy.sparse
from measure import measure
from workloads import WORKLOADS, floats

from skmi import GreedyCMISelector

FORWARD = (
    "praznik CMIM",
    "praznik JMI",
    "praznik MRMR",
    "praznik CMI",
    "mrmrs",
    "fastcan",
    "fast_select",
)


def time_all(X, y, only):
    numbers, sparse = peers.as_numbers(X), scipy.sparse.issparse(X)
    encoding = 0 if numbers is X else measure(lambda: peers.as_numbers(X), 0.5)[0]
    own = (
        peers.OWN | {"skmi greedy, 50": partial(peers.skmi, GreedyCMISelector(50))}
        if sparse
        else peers.OWN
    )
    for name, run in own.items():
        if re.search(only, name) and ("Gaussian" not in name or (numbers is X and not sparse)):
            yield name, run(X, y)
    for name, run in peers.installed_peers().items():
        if (
            re.search(only, name)
            and (name in peers.TAKES_SPARSE or not sparse)
            and (found := run(numbers, y))
        ):
            yield name, (found[0] + encoding, found[1])


def ratios(seconds):
    """How many times as fast skmi is as the fastest peer of each kind."""
    forward, ranking = (seconds.filter(kind).min(axis=1) for kind in (FORWARD, peers.RANKERS))
    found = {
        "rank": ranking / seconds["skmi rank"],
        "greedy": forward / seconds["skmi greedy"],
        "greedy, auto": forward / seconds["skmi greedy, auto"],
    }
    for own, peer in [
        ("greedy", "lightgbm"),
        ("greedy, auto", "lightgbm"),
        *((m, f"praznik {m.upper()}") for m in ("cmim", "jmi", "mrmr")),
    ]:
        if peer in seconds and f"skmi {own}" in seconds:
            found[f"{own} / {peer}"] = seconds[peer] / seconds[f"skmi {own}"]
    return pd.DataFrame(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", action="store_true", help="time the tables of datasets.py")
    parser.add_argument("--only", default="", help="time the selectors whose names match")
    parser.add_argument("names", nargs="*", metavar="WORKLOAD")
    options, tables, rows = parser.parse_args(), WORKLOADS, []
    if options.real:
        from datasets import TABLES as tables
    warnings.simplefilter("ignore")
    for n_classes in 0, 2, 3:  # so that no compilation is timed
        for run in peers.OWN.values():
            run(*floats(200, 30, n_classes))
    for table in options.names or tables:
        for name, result in time_all(*tables[table](), options.only):
            if result:
                rows.append((table, name, *result))
                print(f"{table:20}{name:20}{result[0]:10.4f} s{result[1]:8.0f} MB", flush=True)
    results = pd.DataFrame(rows, columns=["table", "selector", "seconds", "megabytes"])
    seconds, megabytes = (
        results.pivot_table(what, "table", "selector", sort=False) for what in results.columns[2:]
    )
    for title, shown in ("Seconds", seconds), ("Megabytes", megabytes), ("Ratio", ratios(seconds)):
        print(f"\n{title}\n{shown.to_string(float_format='{:.3g}'.format, na_rep='')}")


if __name__ == "__main__":
    main()
