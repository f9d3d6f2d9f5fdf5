import weakref

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import rankdata

from phonetrait.models.preparation import SortedFeatures, sorted_features
from phonetrait.models.settings import PreparationSettings
from phonetrait.models.training import training_set

NAN = np.nan
CELLS = st.sampled_from([NAN, np.inf, -np.inf, -1e300, -2.0, 0.0, -0.0, 1e-300, 1.0, 3.5, 1e300])


def prepared(x, rows=None, classes=None, **options):
    x = np.asarray(x, dtype=float).reshape(len(x), -1)
    rows = np.arange(len(x)) if rows is None else rows
    settings = PreparationSettings(**options)
    return training_set(SortedFeatures(x), rows, settings, seed=0, classes=classes)


def test_ranks_and_medians_worked_out_by_hand():
    train = prepared([10, 20, 20, 90, NAN])
    assert train.rows.view("ranks")[:, 0].tolist() == [-0.375, 0, 0, 0.375, 0]
    new = train.prepare(np.array([[5], [10], [15], [50], [1e9], [NAN], [np.inf]]))
    assert new.view("ranks")[:, 0].tolist() == [-0.5, -0.375, -0.25, 0.25, 0.5, 0, 0]
    assert new.view("values")[-2:, 0].tolist() == [20, 20]


@given(arrays(float, (12, 3), elements=CELLS))
def test_a_fold_is_ranked_as_if_no_other_row_existed(x):
    rows = np.array([0, 2, 3, 5, 7, 8, 11])
    train, own = prepared(x, rows), np.where(np.isfinite(x[rows]), x[rows], NAN)
    counts = np.maximum((~np.isnan(own)).sum(axis=0), 1)
    expected = np.nan_to_num((rankdata(own, axis=0, nan_policy="omit") - 0.5) / counts - 0.5)
    np.testing.assert_allclose(train.rows.view("ranks"), expected, atol=1e-15)
    for view in ("ranks", "values", "scaled"):
        np.testing.assert_array_equal(train.prepare(x[rows]).view(view), train.rows.view(view))
        assert np.isfinite(train.prepare(x).view(view)).all()


def test_scaling_clips_to_four_sd_and_to_the_training_range():
    x = np.append(np.arange(99.0), 1e6)
    new = prepared(x).prepare(np.array([[1e12], [-1e12], [50.0]])).view("scaled")[:, 0]
    np.testing.assert_allclose(new, [4, -x.mean() / x.std(), (50 - x.mean()) / x.std()])


def test_filters_follow_caret():
    columns = {
        "varied": np.arange(100),
        "constant": np.ones(100),
        "empty": np.full(100, NAN),
        "95 to 5": np.arange(100) < 5,
        "96 to 4": np.arange(100) < 4,
        "lopsided, 11 values": np.maximum(np.arange(100) - 89, 0),
        "lopsided, 10 values": np.maximum(np.arange(100) - 90, 0),
        "90% missing": np.where(np.arange(100) < 10, np.arange(100), NAN),
        "91% missing": np.where(np.arange(100) < 9, np.arange(100), NAN),
    }
    x = np.column_stack(list(columns.values()))
    kept = [list(columns)[column] for column in prepared(x).columns]
    assert kept == ["varied", "95 to 5", "lopsided, 11 values", "90% missing"]
    relaxed = prepared(x, max_missing=1, near_zero_variance=False)
    assert relaxed.columns.tolist() == [0, 3, 4, 5, 6, 7, 8]


def test_the_correlation_filter_keeps_one_of_each_set_of_copies():
    base = np.random.default_rng(0).normal(size=(80, 300))
    kept = prepared(np.hstack([base, -2 * base]), max_correlation=0.9).columns
    assert sorted(kept % 300) == list(range(300))


def test_a_subset_keeps_the_columns_of_its_blocks():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(15, 6))
    classes = [("apps", False), ("music", False), ("music", True)] * 2
    train = prepared(x, classes=classes)
    assert train.subset([1, 2]).columns.tolist() == [1, 2, 4, 5]


@given(st.integers(0, 10**6), st.integers(2, 29), st.sampled_from([1, 3, 1000]))
def test_counted_ranks_are_the_shares_of_training_values_below(seed, people, distinct):
    rng = np.random.default_rng(seed)
    x = rng.integers(-distinct, distinct, (30, 8)).astype(float)
    x[rng.random(x.shape) < rng.random(8)] = np.nan
    rows, settings = rng.permutation(30)[:people], PreparationSettings(max_missing=1)
    train = training_set(SortedFeatures(x), rows, settings, seed=0)
    everyone = train.others(np.arange(30)).view("ranks")
    for column in train.columns:
        seen = x[rows, column][~np.isnan(x[rows, column])]
        shares = [((seen < value).mean() - (seen > value).mean()) / 2 for value in x[:, column]]
        np.testing.assert_allclose(everyone[:, column], shares, atol=1e-15)
    np.testing.assert_array_equal(everyone, train.prepare(x).view("ranks"))
    np.testing.assert_array_equal(everyone[rows], train.rows.view("ranks"))


def test_a_table_is_sorted_once_unless_it_changes_and_is_not_kept_alive():
    x = np.arange(12.0).reshape(4, 3)
    first = weakref.ref(sorted_features(x))
    assert sorted_features(x) is first()
    x[0, 0] = 99
    second = weakref.ref(sorted_features(x))
    assert second().values[0, 0] == 99
    del x
    assert first() is None
    assert second() is None
