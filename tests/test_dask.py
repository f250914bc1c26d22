"""Dask collections give the in-memory answer, on real worker processes too."""

import os
import signal
import subprocess
import sys
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.callback import FitCallback
from tables import USEFUL, assert_same_fit, kept, mixed_table, panel

from skmi import GreedyCMISelector, GreedyCMISelectorCV, MutualInfoSelector


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as workers:
        yield workers


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        yield connected


def partitioned(frame, bounds):
    edges = [0, *bounds, len(frame)]
    parts = [dask.delayed(frame.iloc[a:b]) for a, b in pairwise(edges)]
    return dd.from_delayed(parts, meta=frame.iloc[:0], verify_meta=False)


def fit_both(selector, frame, bounds, weights=None):
    lazy, fits = partitioned(frame, bounds), []
    for table in lazy, frame:
        X = table.drop(columns=["y", *([weights] if weights else [])])
        fits.append(
            type(selector)(**selector.get_params()).fit(
                X, table["y"], table[weights] if weights else None
            )
        )
    return fits


@pytest.mark.parametrize(
    ("target", "order", "bounds"),
    [
        ("binary", None, [10_000]),
        ("classes", "region", [0, 7, 7, 12_000]),
        ("continuous", "y", [5000, 10_000, 15_000]),
    ],
    ids=["even", "empty, uneven and with differing levels", "sorted by the target"],
)
def test_workers_give_the_in_memory_selection(client, target, order, bounds):
    X, targets = mixed_table(20_000)
    frame = X.assign(y=targets[target])
    lazy, eager = fit_both(
        GreedyCMISelector(), frame.sort_values(order) if order else frame, bounds
    )
    assert kept(lazy) == USEFUL
    np.testing.assert_array_equal(lazy.selection_order_, eager.selection_order_)
    # The samples differ, but by no more than the 0.0006 to 0.001 nats that these rows are good to.
    np.testing.assert_allclose(lazy.path_["score"], eager.path_["score"], atol=0.001)
    np.testing.assert_allclose(lazy.mutual_info_, eager.mutual_info_, rtol=0.01, atol=1e-4)
    if target != "continuous":
        levels = eager.is_categorical_
        np.testing.assert_allclose(lazy.mutual_info_[levels], eager.mutual_info_[levels])


@pytest.mark.parametrize("method", ["gaussian", "gaussian_unbiased"])
def test_gaussian_method_is_equal_to_rounding(client, method):
    X, targets = mixed_table(9000)
    frame = X.drop(columns="gappy").assign(y=targets["continuous"]).sort_values("region")
    assert_same_fit(*fit_both(GreedyCMISelector(4, method=method), frame, [100, 5000]))


class KillAWorker(FitCallback):
    def __init__(self, client):
        self.client, self.killed = client, []

    def setup(self, estimator, context):
        pass

    teardown = on_fit_task_begin = setup

    def on_fit_task_end(self, estimator, context):
        if not self.killed:
            holder = max(self.client.has_what().items(), key=lambda item: len(item[1]))
            assert holder[1], "the coded blocks should be on the workers"
            self.killed.append(self.client.run(os.getpid)[holder[0]])
            os.kill(self.killed[0], signal.SIGKILL)


def test_a_killed_worker_changes_nothing(client):
    X, targets = mixed_table()
    lazy = partitioned(X.assign(y=targets["binary"]), [700, 1500, 2200])
    killer = KillAWorker(client)
    survivor = GreedyCMISelector().set_callbacks(killer).fit(lazy.drop(columns="y"), lazy["y"])
    assert len(killer.killed) == 1
    assert_same_fit(survivor, GreedyCMISelector().fit(lazy.drop(columns="y"), lazy["y"]))


@pytest.mark.parametrize("scale", [1, 0.3], ids=["repeats", "importance"])
def test_weights_on_the_local_scheduler(kind, scale, rng):
    X, targets = mixed_table()
    frame = X.assign(y=targets["classes"], w=rng.integers(4, size=len(X)) * scale)
    frame.loc[:99, "w"] = 0
    assert_same_fit(*fit_both(kind(), frame, [100, 900], weights="w"))


def test_a_ratio_stays_out_beside_its_parts(rng):
    y, places = rng.integers(50, size=6000), rng.normal(size=(50, 2))
    frame = pd.DataFrame(places[y] + 0.4 * rng.normal(size=(6000, 2)), columns=["a", "b"])
    frame = frame.assign(ratio=frame["a"] / frame["b"], y=y.astype(str), w=rng.random(6000))
    for selector in fit_both(GreedyCMISelector(), frame, [3000], weights="w"):
        assert selector.support_.sum() == 2


def test_odd_columns(rng):
    n = 2000
    y = rng.integers(2, size=n)
    seen = pd.Series(pd.to_datetime(1_700_000_000 + 500 * y + rng.integers(1000, size=n), unit="s"))
    frame = pd.DataFrame(
        {
            "seen": seen.where(rng.random(n) < 0.9),
            "late": pd.Series([None] * 1000 + ["a", "b"] * 500, dtype=object),
            "price": [
                " " if i % 50 == 0 else f"{v:.3f}" for i, v in enumerate(y + rng.normal(size=n))
            ],
            "shop": pd.Categorical(rng.integers(300, size=n)),
            "id": [f"u{i}" for i in range(n)],
            "y": y,
        }
    )
    with pytest.warns(UserWarning, match="'price'.*'id'"):
        lazy, eager = fit_both(MutualInfoSelector(), frame, [500, 1000])
    assert kept(lazy) == {"seen", "price"}
    assert_same_fit(lazy, eager)


def test_identifiers_past_the_survey_do_not_reveal_the_order(monkeypatch):
    monkeypatch.setattr("skmi._encoding.survey._MOST_LEVELS", 300)
    frame = pd.DataFrame({"id": [f"u{i}" for i in range(1100)], "y": np.arange(1100) >= 1000})
    with pytest.warns(UserWarning, match="'id': identifiers"):
        lazy, _ = fit_both(MutualInfoSelector(), frame, [500, 1000])
    assert (lazy.scores_[0], lazy.pvalues_[0]) == (0, 1)


def test_arrays_are_aligned_and_stay_lazy(rng):
    X = rng.normal(size=(1500, 6))
    y = X[:, 4] + rng.normal(size=1500) > 0
    lazy = da.from_array(X, chunks=(400, 4))
    for target in da.from_array(y, chunks=650), y:
        selector = GreedyCMISelector().fit(lazy, target)
        assert_same_fit(selector, GreedyCMISelector().fit(X, y))
    out = selector.transform(lazy)
    assert isinstance(out, da.Array)
    np.testing.assert_array_equal(out.compute(), X[:, [4]])


def test_frames_stay_lazy():
    X, targets = mixed_table()
    lazy = partitioned(X, [1000])
    out = MutualInfoSelector(2).fit(lazy, targets["binary"]).transform(lazy)
    assert isinstance(out, dd.DataFrame)
    pd.testing.assert_frame_equal(out.compute(), X[["amount", "echo"]])


@pytest.mark.parametrize(
    ("bounds", "message"), [([5, 9], "2 partitions, but y has 3"), ([9], "alike")]
)
def test_unlike_partitions_are_refused(bounds, message):
    frame = pd.DataFrame({"x": np.arange(20.0), "y": [0, 1] * 10})
    with pytest.raises(ValueError, match=message):
        GreedyCMISelector().fit(partitioned(frame[["x"]], [10]), partitioned(frame, bounds)["y"])


def test_optional_libraries_are_not_imported():
    code = (
        "import sys, skmi; skmi.GreedyCMISelector(1).fit([[0], [1]] * 9, [0, 1] * 9);"
        "print({'dask', 'distributed', 'matplotlib', 'polars'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_parquet_files_with_long_partitions(tmp_path):
    """Dask merges the files of a narrow read, as that of y is; and long columns are sampled."""
    X, targets = mixed_table(160_000)
    rng = np.random.default_rng(1)  # the table's own seed would draw `amount` again
    frame = X.assign(y=targets["binary"], **{f"more{j}": rng.normal(size=len(X)) for j in range(8)})
    dd.from_pandas(frame, npartitions=4).to_parquet(tmp_path)
    lazy, eager = (
        GreedyCMISelector().fit(table.drop(columns="y"), table["y"])
        for table in (dd.read_parquet(tmp_path), frame)
    )
    assert kept(lazy) == kept(eager) == USEFUL
    # The samples differ, but by no more than the 0.0006 to 0.001 nats that these rows are good to.
    np.testing.assert_allclose(lazy.path_["score"], eager.path_["score"], atol=0.001)


def test_set_output_computes_the_kept_columns_with_their_types():
    X, targets = mixed_table()
    lazy = partitioned(X, [1000])
    selector = GreedyCMISelector().set_output(transform="pandas")
    found = selector.fit(lazy, targets["continuous"].round(1).astype(str)).transform(lazy)
    assert selector.target_type_ == "continuous"
    pd.testing.assert_frame_equal(found, lazy[selector.get_feature_names_out().tolist()].compute())


SHUFFLES = {
    "merge": lambda f: f.merge(
        dd.from_pandas(pd.DataFrame({"key": range(50)}), npartitions=3), on="key", broadcast=False
    ),
    "set_index": lambda f: f.set_index("noise", drop=False),
    "shuffle": lambda f: f.shuffle("key"),
    "sort_values": lambda f: f.sort_values("key"),
    "repartition": lambda f: f.repartition(partition_size="100kB"),
}


@pytest.mark.parametrize("name", SHUFFLES)
@pytest.mark.parametrize("on_workers", [False, True])
def test_rows_stay_paired_after_a_shuffle(name, on_workers, request, rng):
    if on_workers:
        request.getfixturevalue("client")
    X, targets = mixed_table()
    frame = X.assign(y=targets["continuous"], w=rng.random(len(X)), key=X.index % 50)
    lazy, eager = (
        GreedyCMISelector().fit(table[list(X)], table["y"] > 1, table["w"] + 1)
        for table in (SHUFFLES[name](dd.from_pandas(frame, npartitions=5)), frame)
    )
    assert_same_fit(lazy, eager, 1e-3)


def test_types_are_read_as_in_memory(rng):
    day = rng.integers(900, size=900)
    frame = pd.DataFrame({"day": (np.datetime64("2020-01-01") + day).astype(object)})
    frame["y"] = pd.Categorical(day // 60 * 7 + 100)
    lazy, eager = (
        MutualInfoSelector().fit(f[["day"]], f["y"])
        for f in (dd.from_pandas(frame, npartitions=3), frame)
    )
    assert (lazy.target_type_, lazy.is_categorical_.tolist()) == ("categorical", [False])
    assert_same_fit(lazy, eager)


@pytest.mark.parametrize(
    "make",
    [
        MutualInfoSelector,
        GreedyCMISelector,
        GreedyCMISelectorCV,
        lambda: GreedyCMISelector(3, method="cmim"),
    ],
)
@pytest.mark.parametrize("rows", ["grouped", "copied"])
def test_units_that_span_partitions(make, rows, rng):
    X, y, groups = panel(rng)
    frame = pd.DataFrame(X).add_prefix("c").assign(y=y, g=groups.astype(str))
    if rows == "copied":
        frame = frame.drop_duplicates("g").iloc[rng.integers(150, size=900)]
    lazy, eager = (
        make().fit(f[list(frame)[:10]], f["y"], groups=f["g"] if rows == "grouped" else None)
        for f in (partitioned(frame, [300, 700]), frame)
    )
    assert_same_fit(lazy, eager, 1e-3)


@pytest.mark.parametrize("target", ["several", "censored", "series"])
def test_other_targets_and_groups_of_columns(kind, target, rng):
    X = rng.normal(size=(2000, 5))
    y, noise = X[:, 0] + X[:, 2] + rng.normal(size=2000), rng.normal(size=2000)
    y = {
        "several": np.c_[noise, y],
        "censored": np.rec.fromarrays([noise > 0, y]),
        "series": y + noise.cumsum(),
    }[target]
    selector = kind(feature_groups={"g": [0, 1]}, time_ordered=target == "series")
    assert kept(selector.fit(da.from_array(X, chunks=(700, 5)), y)) == {"x0", "x1", "x2"}
