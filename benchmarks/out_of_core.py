"""Fit Parquet files that are larger than the workers' memory, then a table that fits in it.

    python benchmarks/out_of_core.py

Writes about 7 GB to the temporary folder, and starts two workers on this machine.
"""

import resource
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import dask.dataframe as dd
import numpy as np
import pandas as pd
from cloudpickle import dumps
from distributed import Client

from skmi import GreedyCMISelector
from skmi._tables.distributed import DaskTable

WORKER_BYTES = 1.1e9
FILE_ROWS, N_COLUMNS, N_USEFUL = 125_000, 100, 8


def write(folder, n_files):
    for seed in range(n_files):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(FILE_ROWS, N_COLUMNS))
        signal = X[:, :N_USEFUL] @ np.geomspace(1, 0.1, N_USEFUL) + rng.logistic(size=FILE_ROWS)
        frame = pd.DataFrame(X).add_prefix("x").assign(y=signal > 0)
        frame.to_parquet(folder / f"{seed}.parquet", compression=None, use_dictionary=False)


def timed(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def fit(frame):
    return GreedyCMISelector().fit(frame.drop(columns="y"), frame["y"])


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def larger_than_memory(folder, client):
    traffic, add_up = [], DaskTable.sum

    def counted_sum(table, function, *args):
        result = add_up(table, function, *args)
        traffic.append([len(dumps(args)), len(dumps(result))])
        return result

    with patch.object(DaskTable, "sum", counted_sum):
        selector, seconds = timed(lambda: fit(dd.read_parquet(folder, split_row_groups=False)))
    size, picks = sum(f.stat().st_size for f in folder.iterdir()), selector.support_.sum()
    sent, returned = np.sum(traffic, axis=0) / picks / 1e3
    print(f"{size / 1e9:.1f} GB on workers with {2 * WORKER_BYTES / 1e9:.1f} GB: {seconds:.1f} s")
    print(f"kept {', '.join(selector.get_feature_names_out())}")
    print(f"per pick: {len(traffic) / picks:.1f} passes, {sent:.0f} kB out, {returned:.0f} kB back")
    workers = [round(peak) for peak in client.run(peak_megabytes).values()]
    print(f"peak MB: client {peak_megabytes():.0f}, workers {workers}")


def within_memory(paths):
    frame, reading = timed(lambda: pd.read_parquet(paths))
    eager = min(timed(lambda: fit(frame))[1] for _ in range(2))
    lazy = min(timed(lambda: fit(dd.read_parquet(paths)))[1] for _ in range(2))
    print(
        f"{len(frame):,} rows: reading {reading:.1f} s, in memory {eager:.1f} s, Dask {lazy:.1f} s"
    )


if __name__ == "__main__":
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": WORKER_BYTES}
    with tempfile.TemporaryDirectory() as name:
        write(Path(name), 68)
        some = sorted(map(str, Path(name).iterdir()))[:8]
        with Client(n_workers=2, threads_per_worker=1, **options) as client:
            fit(dd.read_parquet(some[:2]))  # so that no compilation is timed
            larger_than_memory(Path(name), client)
            within_memory(some)
        print("With Dask's own threads:", end=" ")
        within_memory(some)
