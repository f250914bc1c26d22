"""Threads, processes, interruption, and what is stored."""

import multiprocessing
import os
import pickle
import pickletools
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from tables import mixed_table
from threadpoolctl import threadpool_info, threadpool_limits

import skmi
from skmi import FeatureRankingDisplay, GreedyCMISelector, SelectionPathDisplay

X, TARGETS = mixed_table(60_000)


def scores(n_jobs=None, target="classes"):
    return GreedyCMISelector(n_jobs=n_jobs).fit(X, TARGETS[target]).scores_


@pytest.mark.parametrize("target", TARGETS)
def test_threads_change_no_bit(target):
    np.testing.assert_array_equal(scores(1, target), scores(3, target))


def test_fits_from_several_threads_at_once():
    before, expected = threadpool_info(), scores()
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(scores, [2] * 3):
            np.testing.assert_allclose(found, expected, rtol=1e-9)
    assert threadpool_info() == before


def test_a_fit_after_a_fork():
    expected = scores()
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        np.testing.assert_array_equal(pool.submit(scores).result(60), expected)


def test_an_install_with_nowhere_to_write(tmp_path):
    source = Path(skmi.__file__).parent
    shutil.copytree(source, tmp_path / "skmi", ignore=shutil.ignore_patterns("__pycache__"))
    # Root may write anywhere, so files stand where the folders for caches would go.
    for blocked in "skmi/_kernels/__pycache__", "home":
        (tmp_path / blocked).touch()
    home = str(tmp_path / "home")
    environment = {"HOME": home, "XDG_CACHE_HOME": home, "PYTHONPATH": str(tmp_path)}
    code = "import skmi; print(skmi.__file__, skmi.mutual_info([0, 1], [0, 1], base=2))"
    shown = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert shown.decode().split() == [str(tmp_path / "skmi/__init__.py"), "1.0"]


def test_ctrl_c_stops_a_fit_and_leaves_it_unfitted(rng):
    table, y = rng.normal(size=(20_000, 400)), rng.integers(100, size=20_000)
    selector = GreedyCMISelector(400)
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        selector.fit(table, y)
    with pytest.raises(NotFittedError):
        selector.summary()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("skmi")]


def test_pickles_hold_plain_state_and_no_rows(kind):
    stored = pickle.dumps(kind().fit(X, TARGETS["binary"]))
    texts = {argument for _, argument, _ in pickletools.genops(stored) if isinstance(argument, str)}
    modules = {text for text in texts if text.startswith(("skmi", "sklearn", "pandas", "numba"))}
    assert modules == {"skmi.selectors"}
    assert len(stored) < 5000


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("stored/*.pickle")), ids=lambda p: p.stem
)
def test_selectors_stored_by_releases_open_whole(path):
    for selector, summary, names in pickle.loads(path.read_bytes()):
        np.testing.assert_equal({key: selector.summary()[key] for key in summary}, summary)
        assert repr(selector) == repr(clone(selector))
        assert FeatureRankingDisplay.from_estimator(selector).score_bars_
        assert not hasattr(selector, "path_") or SelectionPathDisplay.from_estimator(selector).bars_
        assert list(selector.set_output(transform="pandas").transform(X)) == names
        assert selector.fit(X[:2000], TARGETS["binary"][:2000]).support_.any()


def test_threads_are_as_many_as_scikit_learn_would_take():
    code = "from skmi._tables.threads import Threads; print(Threads().count)"
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"1"


def test_a_fit_never_touches_the_limit_on_blas():
    """It could not put the limit back safely if another one began or ended meanwhile."""
    with threadpool_limits(2), ThreadPoolExecutor(1) as pool:
        before, fit = threadpool_info(), pool.submit(scores)
        while not fit.done():
            assert threadpool_info() == before
