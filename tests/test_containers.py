"""The same data gives the same answer, however it is held."""

import datetime
import io
from decimal import Decimal

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from sklearn import config_context, get_config
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from tables import assert_same_fit, kept, mixed_table

from skmi import GreedyCMISelector, MutualInfoSelector, mutual_info

X, TARGETS = mixed_table(1200)
COUNTS = np.random.default_rng(1).poisson([0.2, 1, 0.05, 30, 0.5], size=(1200, 5))
COUNTS_Y = COUNTS @ [2, 0, 3, 0.2, 0] + np.random.default_rng(2).normal(size=1200)


def read_only(array):
    array = array.astype(float)
    array.flags.writeable = False
    return array


MIXED = {
    "nullable": lambda f: f.convert_dtypes(),
    "arrow dtypes": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda f: f.astype(object),
    "categories": lambda f: f.astype({"region": "category", "colour": "category"}),
    "another index": lambda f: f.set_axis(f.index[::-1] // 2),
    "polars": pl.from_pandas,
    "polars categories": lambda f: pl.from_pandas(f).cast({"region": pl.Categorical}),
    "pyarrow": pa.Table.from_pandas,
    "object array": lambda f: f.to_numpy(),
    "lists": lambda f: f.to_numpy().tolist(),
}
NUMERIC = {
    **{t: lambda a, t=t: a.astype(t) for t in ("u1", "i4", "u8", "f2", "f4", "f8", ">f8", "O")},
    "fortran": np.asfortranarray,
    "strided": lambda a: a.repeat(2, axis=1)[:, ::2],
    "read-only": read_only,
    "csr": scipy.sparse.csr_matrix,
    "csc": scipy.sparse.csc_array,
    "coo": lambda a: scipy.sparse.coo_array(a.astype(np.float32)),
    "sparse pandas": lambda a: pd.DataFrame(a).astype(pd.SparseDtype(int, 0)),
    "sparse ones": lambda a: pd.DataFrame(a).astype(pd.SparseDtype(float, 1.0)),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("container", MIXED)
def test_mixed_containers(kind, container, target):
    assert_same_fit(
        kind().fit(MIXED[container](X), TARGETS[target]), kind().fit(X, TARGETS[target])
    )


def test_a_flag_and_its_opposite_tie_in_any_container(rng):
    for _ in range(20):
        flag = rng.random(500) < 0.3
        table, y = np.c_[flag, ~flag].astype(float), rng.random(500) < 0.3 + 0.3 * flag
        for own in table, scipy.sparse.csr_array(table):
            assert MutualInfoSelector(1).fit(own, y).support_[0]


@pytest.mark.parametrize("n_rows", [300, 25_000], ids=["together", "singly"])
@pytest.mark.parametrize("container", [pl.from_pandas, pa.Table.from_pandas])
def test_numbers_with_gaps_in_other_frames(container, n_rows, rng):
    z, is_gap = rng.normal(size=(4, n_rows)), rng.random(n_rows) < 0.1
    frame = pd.DataFrame({"a": np.where(is_gap, np.nan, z[0]), "b": (9 * z[1]).astype("i2")})
    frame["c"] = pd.Series(2**60 + (z[2] > 0), dtype="Int64").mask(is_gap)
    frame["d"] = z[3]
    y = z.sum(axis=0) + rng.normal(size=n_rows)
    expected = GreedyCMISelector().fit(frame, y)
    assert expected.get_support().all()
    assert_same_fit(GreedyCMISelector().fit(container(frame), y), expected)


@pytest.mark.parametrize("method", ["adaptive", "gaussian"])
@pytest.mark.parametrize("container", NUMERIC)
def test_numeric_containers(container, method):
    for y in COUNTS_Y, COUNTS_Y > 6.5:
        fits = [
            GreedyCMISelector(method=method).fit(t, y) for t in (NUMERIC[container](COUNTS), COUNTS)
        ]
        assert_same_fit(*fits)


def test_memory_maps_and_sparse_gaps(kind, tmp_path):
    gappy = np.where(COUNTS > 0, COUNTS, np.nan)
    np.save(tmp_path / "X.npy", gappy)
    sparse = pd.DataFrame(gappy).astype(pd.SparseDtype(float))
    for table in np.load(tmp_path / "X.npy", mmap_mode="r"), sparse:
        assert_same_fit(kind().fit(table, COUNTS_Y), kind().fit(gappy, COUNTS_Y))


def test_sparse_input_is_never_made_dense(kind, rng):
    n = 400_000  # dense, this would be 1.3 terabytes
    rows = np.arange(0, n, 10)
    matrix = scipy.sparse.csr_array(
        (np.ones(len(rows)), (rows, rng.integers(50, size=len(rows)))), (n, n)
    )
    y = matrix[:, [7]].toarray()[:, 0] + rng.random(n) > 0.5
    selector = kind(alpha=0.001).fit(matrix, y)
    assert kept(selector) == {"x7"}
    assert selector.inverse_transform(selector.transform(matrix)).nnz == matrix[:, [7]].nnz


WHOLE = pd.Series(COUNTS[:, 3], dtype="Int64").mask(np.arange(1200) % 9 == 0)
DAYS = pd.to_timedelta(WHOLE, unit="D")
DATES = pd.Timestamp("2020-01-01") + DAYS
SAME_ORDER = {
    "past 2**53": WHOLE + 2**60,
    "objects past 2**64": WHOLE.astype(object).map(lambda v: v if v is pd.NA else v + 2**70),
    "decimal": WHOLE.astype(object).map(lambda v: None if v is pd.NA else Decimal(v) / 100),
    "duration": DAYS,
    "datetime": DATES,
    "time zone": DATES.dt.tz_localize("Asia/Tokyo"),
    "date objects": DATES.dt.date,
    "time objects": WHOLE.astype(object).map(lambda v: None if v is pd.NA else datetime.time(1, v)),
    "infinite": WHOLE.astype(float).replace({WHOLE.max(): np.inf, WHOLE.min(): -np.inf}),
}


@pytest.mark.parametrize("name", SAME_ORDER)
def test_column_types_score_as_their_order_does(name):
    frame, expected = pd.DataFrame({"x": SAME_ORDER[name]}), WHOLE.astype(float).to_frame()
    for table in [frame] if "2**64" in name else [frame, pl.from_pandas(frame), pa.table(frame)]:
        assert_same_fit(*(MutualInfoSelector().fit(t, COUNTS_Y) for t in (table, expected)))


def test_every_kind_of_gap_is_the_same_gap():
    gaps = [None, np.nan, pd.NA, pd.NaT]
    assert mutual_info(["a"] * 4 + gaps, [0, 1, 2, 3] * 2) == 0


@pytest.mark.parametrize("blank", ["", " ", "?", "n/a"])
def test_a_blank_in_a_number_column_of_a_file(kind, blank):
    clean = X.assign(amount=X["amount"].round(4).mask(X.index % 50 == 0))
    text = clean.astype({"amount": object}).fillna({"amount": blank}).to_csv(index=False)
    with pytest.warns() if blank.strip("n/a") else np.errstate():
        untidy = kind().fit(pd.read_csv(io.StringIO(text)), TARGETS["binary"])
    assert_same_fit(untidy, kind().fit(clean, TARGETS["binary"]))


def test_one_warning_names_each_untestable_column_and_its_cause(kind):
    odd = X.assign(
        note=[f"call back {i}" for i in X.index],
        day=pd.date_range("2020-01-01", periods=len(X)).strftime("%d/%m/%Y"),
        price=[f"${v:,.2f}" for v in X["amount"] * 1000],
    )
    with pytest.warns(
        UserWarning, match="'note': identifiers.*'day': dates.*'price': numbers"
    ) as caught:
        selector = kind().fit(odd, TARGETS["binary"])
    assert len(caught) == 1
    assert not selector.support_[-3:].any()


def test_transform_gives_the_columns_back_untouched(kind):
    frame = X.assign(when=DATES, region=X["region"].astype("category")).set_axis(X.index[::-1])
    selector = kind(8).fit(frame, TARGETS["binary"])
    chosen = frame[selector.get_feature_names_out()]
    assert (
        pd.DataFrame(selector.transform(frame))
        .astype(str)
        .equals(pd.DataFrame(chosen.to_numpy()).astype(str))
    )
    pd.testing.assert_frame_equal(selector.set_output(transform="pandas").transform(frame), chosen)
    assert (
        selector.set_output(transform="polars")
        .transform(pl.from_pandas(frame))
        .equals(pl.from_pandas(chosen))
    )
    unseen = frame.assign(region="moon")
    assert selector.set_output(transform="pandas").transform(unseen)["region"].eq("moon").all()


def test_inverse_transform_keeps_gaps(kind):
    table = np.where(COUNTS == 2, np.nan, COUNTS)
    selector = kind(2).fit(table, COUNTS_Y)
    restored = selector.inverse_transform(selector.transform(table))
    np.testing.assert_array_equal(restored, np.where(selector.support_, table, 0))


@pytest.mark.parametrize("vectorizer", [CountVectorizer, TfidfVectorizer])
def test_informative_words(kind, vectorizer, rng):
    y = np.arange(600) % 2
    filler = [f"word{i}" for i in range(200)]
    texts = [
        " ".join([*rng.choice(filler, 12), ["awful", "superb"][label] * (rng.random() < 0.6)])
        for label in y
    ]
    pipeline = make_pipeline(vectorizer(), kind(alpha=0.001), MultinomialNB()).fit(texts, y)
    assert pipeline[:-1].get_feature_names_out().tolist() == ["awful", "superb"]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("method", ["adaptive", "gaussian"])
def test_whole_weights_are_repeated_rows(kind, target, method, rng):
    weights, y, frame = rng.integers(4, size=len(X)), TARGETS[target], X.drop(columns="gappy")
    rows = np.arange(len(X)).repeat(weights)
    assert_same_fit(
        kind(method=method).fit(frame, y, weights),
        kind(method=method).fit(frame.iloc[rows], y[rows]),
    )


def test_fractional_weights_mean_importance_at_any_scale(kind, rng):
    first_half = np.arange(2000) < 1000
    table = rng.normal(size=(2000, 2))
    y = np.where(first_half, *table.T) + rng.normal(size=2000) > 0
    weights = np.where(first_half, 1e-3, 0.7)
    selector = kind().fit(table, y, weights)
    assert kept(selector) == {"x1"}
    assert_same_fit(selector, kind().fit(table, y, weights * 12345.6))


def test_a_target_of_numbers_stored_as_text(kind):
    y = TARGETS["continuous"].round(2)
    assert_same_fit(kind().fit(X, y.astype(str)), kind().fit(X, y))
    with pytest.raises(ValueError, match="3 missing"):
        kind().fit(X, ["?"] * 3 + y.astype(str).tolist()[3:])


@pytest.mark.parametrize(
    ("cells", "cause"), [("{}", "such as '#DIV/0!'"), ("{},5", "numbers stored")]
)
def test_recurring_numbers_that_cannot_be_read_are_named(kind, cells, cause):
    column = ["#DIV/0!", *(cells.format(i % 30) for i in X.index[1:])]
    with pytest.warns(UserWarning, match=f"'odd': .*{cause}"):
        kind().fit(X.assign(odd=column), TARGETS["binary"])


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.from_pandas, pa.table])
def test_names_of_any_frame_are_kept_and_checked(kind, hold):
    selector = kind().fit(hold(X), TARGETS["binary"])
    assert selector.feature_names_in_.tolist() == list(X)
    with pytest.raises(ValueError, match="feature names"):
        selector.transform(hold(X.iloc[:, ::-1]))


def test_integer_labels_are_checked_too(kind):
    frame = pd.DataFrame(COUNTS)
    with pytest.raises(ValueError, match=r"expected \[0, 1, 2, 3, 4\], and got \[4, 3"):
        kind().fit(frame, COUNTS_Y).transform(frame.iloc[:, ::-1])


ODD_TYPES = {
    "ISO dates": lambda: pd.DataFrame({"x": DATES.dt.strftime("%Y-%m-%d")}),
    "ISO with zones": lambda: pd.DataFrame({"x": DATES.dt.strftime("%Y-%m-%dT08:00:00+02:00")}),
    "ISO times": lambda: pd.DataFrame({"x": (DATES.min() + DAYS / 1440).dt.strftime("%H:%M")}),
    "periods": lambda: pd.DataFrame({"x": DATES.dt.to_period("D")}),
    "Int128": lambda: pl.DataFrame({"x": pl.from_pandas(WHOLE).cast(pl.Int128)}),
    "time64": lambda: pa.table({"x": pa.array(WHOLE * 1000).cast(pa.time64("ns"))}),
    "sparse with NA": lambda: pd.DataFrame(
        {"x": pd.arrays.SparseArray(WHOLE.astype(float), fill_value=pd.NA)}
    ),
}


@pytest.mark.parametrize("name", ODD_TYPES)
@pytest.mark.filterwarnings("error")
def test_odd_types_are_numbers(name):
    found, expected = (
        MutualInfoSelector().fit(t, COUNTS_Y) for t in (ODD_TYPES[name](), WHOLE.to_frame())
    )
    assert not found.is_categorical_[0]
    assert_same_fit(found, expected)


def test_sparse_bools_and_dictionaries_of_bytes_are_categories():
    flags = COUNTS[:, :1] > 0
    words = pa.table({"x": pa.array(np.where(flags[:, 0], b"a", b"b")).dictionary_encode()})
    for table in scipy.sparse.csr_array(flags), pd.DataFrame(flags).astype("Sparse[bool]"), words:
        selector = MutualInfoSelector().fit(table, COUNTS_Y)
        assert selector.is_categorical_[0]
        assert_same_fit(selector, MutualInfoSelector().fit(flags, COUNTS_Y))


@pytest.mark.parametrize("wrap", [lambda frame: frame, nw.from_native])
def test_lazy_frames_get_the_hint_to_collect(wrap):
    with pytest.raises(TypeError, match=r"Call \.collect\(\)"):
        MutualInfoSelector().fit(wrap(pl.from_pandas(X).lazy()), COUNTS_Y)


def test_an_empty_selection_from_polars_keeps_its_rows():
    frame = pl.from_pandas(X)
    selector = MutualInfoSelector(max_features=0).set_output(transform="polars")
    assert selector.fit_transform(frame, COUNTS_Y).shape == pl.DataFrame(np.empty((1200, 0))).shape


@pytest.mark.skipif("sparse_interface" not in get_config(), reason="a setting of scikit-learn 1.9")
@pytest.mark.parametrize("interface", ["sparray", "spmatrix"])
def test_inverse_transform_follows_the_sparse_interface(interface):
    selector = MutualInfoSelector(2).fit(COUNTS, COUNTS_Y)
    with config_context(sparse_interface=interface):
        restored = selector.inverse_transform(scipy.sparse.csr_array(selector.transform(COUNTS)))
    assert isinstance(restored, getattr(scipy.sparse, interface))
