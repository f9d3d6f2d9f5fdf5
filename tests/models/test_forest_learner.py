import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from phonetrait.models.learners.forest.learner import Forest
from phonetrait.models.preparation import SortedFeatures
from phonetrait.models.settings import ForestSettings, PreparationSettings
from phonetrait.models.training import training_set


def prepared(x):
    return training_set(SortedFeatures(x), np.arange(len(x)), PreparationSettings(), seed=0)


def fit(x, y, seeds=(1,), **settings):
    train = prepared(x)
    return train, Forest(ForestSettings(**settings)).fit(train, y.reshape(len(y), -1), seeds)


def test_predictions_agree_with_scikit_learns_forest():
    rng = np.random.default_rng(0)
    x = rng.random((700, 9))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + rng.normal(size=700)
    train, fitted = fit(x[:300], y[:300], node_size=1)
    peer = RandomForestRegressor(300, max_features=3, random_state=0).fit(x[:300], y[:300])

    difference = fitted.predict(train.prepare(x[300:]))[:, 0] - peer.predict(x[300:])

    assert fitted.chosen == [(3, 1)]
    assert np.sqrt(np.mean(difference**2)) < 0.06 * y.std()


def test_a_targets_forest_does_not_depend_on_the_other_targets():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(60, 8)), rng.normal(size=(60, 2))
    x[rng.random(x.shape) < 0.2] = np.nan
    train, both = fit(x, y, (1, 2), trees=20)
    _, second = fit(x, y[:, 1], (2,), trees=20)
    assert np.array_equal(both.predict(train.rows)[:, 1:], second.predict(train.rows))


@pytest.mark.parametrize("tune", [False, True])
def test_with_no_usable_column_the_mean_is_predicted(tune):
    y = np.arange(30.0)
    train, fitted = fit(np.ones((30, 3)), y, tune=tune)
    assert fitted.predict(train.rows) == pytest.approx(y.mean(), abs=0.3)


def test_mtry_is_capped_at_the_number_of_columns():
    x = np.random.default_rng(0).normal(size=(30, 3))
    assert fit(x, x[:, 0], mtry=50, trees=2)[1].chosen == [(3, 5)]


def test_tuning_looks_at_many_features_for_a_sparse_signal_and_prunes_for_noise():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 60))
    _, sparse = fit(x, x[:, 0], tune=True, trees=40)
    _, noise = fit(x[:, :2], rng.normal(size=200), tune=True, trees=40)
    assert sparse.chosen[0][0] == 20
    assert noise.chosen == [(1, 20)]
